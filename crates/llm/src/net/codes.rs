//! What a provider's error codes say. A code is meant for programs, so it outranks the status and
//! the message: a 429 can be a temporary limit or a spent budget, and only the code tells which.

use serde_json::Value;

/// Parts of the codes for a cap on spending or a long quota. OpenAI and Anthropic have one for each
/// scope, such as `project_spend_limit_exceeded` and `enforced_spend_limit_reached`. Gemini names
/// its quota, as in `GenerateRequestsPerDayPerProjectPerModel`.
const QUOTA: [&str; 5] = ["spend_limit", "usage_limit", "hard_limit", "budget_exceeded", "perday"];
const BALANCE: [&str; 6] =
    ["balance", "billing", "credit", "arrearage", "exceeded_current_quota", "usage_not_included"];
const POLICY: [&str; 4] = ["invalid_prompt", "_policy", "content_filter", "moderation"];

/// The status that goes with a code, for an error inside a stream, which has none of its own.
const STATUSES: [(&str, u16); 10] = [
    ("rate_limit", 429),
    ("resource_exhausted", 429),
    ("authentication", 401),
    ("invalid_api_key", 401),
    ("permission", 403),
    ("not_found", 404),
    ("request_too_large", 413),
    ("invalid_", 400),
    ("unsupported_", 400),
    ("bad_request", 400),
];

/// Every code of one error, in lower case.
pub(super) struct Codes(String);

impl Codes {
    pub(super) fn of(error: &Value) -> Self {
        let details = &error["details"];
        let violations = details.as_array().into_iter().flatten().map(|it| &it["violations"]);
        let quotas = violations.filter_map(Value::as_array).flatten().map(|it| &it["quotaId"]);
        let own = [&error["code"], &error["type"], &error["status"], &details["error_code"]];
        let codes: Vec<_> = own.into_iter().chain(quotas).filter_map(Value::as_str).collect();
        Self(codes.join(" ").to_lowercase())
    }

    pub(super) fn is_quota(&self) -> bool {
        self.has(&QUOTA)
    }

    pub(super) fn is_balance(&self) -> bool {
        self.has(&BALANCE)
    }

    /// Whether the provider objects to what the conversation says.
    pub(super) fn is_policy(&self) -> bool {
        self.has(&POLICY)
    }

    pub(super) fn implied_status(&self) -> Option<u16> {
        STATUSES.iter().find(|(part, _)| self.0.contains(part)).map(|&(_, status)| status)
    }

    fn has(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.0.contains(part))
    }
}
