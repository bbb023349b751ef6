//! Checks a tier as a job would use it: asks its model for a tool call, and hands back the result.

use std::time::{Duration, Instant};

use reasonix_config::Config;
use reasonix_jobs::Tier;
use reasonix_llm::{
    Bill, Client, Error, Message, ModelInfo, ModelRequest, ReplyKind, RequestNotice, ToolSpec,
};
use serde_json::json;

use super::check::{Check, sentence};

/// Someone is waiting at a terminal, but a local server may have to load its model first.
const MAX_PROBE_TIME: Duration = Duration::from_secs(90);
/// Room to think a little, and a bound on what a model that rambles can cost.
const MAX_PROBE_TOKENS: u32 = 2048;
const MAX_LISTED_MODELS: usize = 12;

const TOOL: &str = "report_ready";

/// What was found for one tier.
#[derive(Clone)]
pub(super) struct TierReport {
    pub(super) key: Check,
    pub(super) connectivity: Check,
    pub(super) model: Check,
    pub(super) balance: Check,
    pub(super) bills: Vec<Bill>,
}

impl TierReport {
    pub(super) fn skipped() -> Self {
        let [key, connectivity, model, balance] = [(); 4].map(|()| Check::skipped());
        Self { key, connectivity, model, balance, bills: Vec::new() }
    }
}

/// `model_key` is the config's key for this tier's model.
pub(super) fn check(config: &Config, tier: Tier, model_key: &str) -> TierReport {
    let mut report = TierReport::skipped();
    let mut model = config.settings.model(tier).clone();
    report.key = match (config.ensure_key_for(tier), config.key_source(tier)) {
        (Err(error), _) => return TierReport { key: Check::failed(error), ..report },
        (Ok(()), Some(source)) => Check::passed(format!("From {source}.")),
        (Ok(()), None) if model.endpoint.has_key() => Check::passed("In headers."),
        (Ok(()), None) => Check::passed("None is needed for a local endpoint."),
    };
    model.max_tokens = Some(model.max_tokens.unwrap_or(u32::MAX).min(MAX_PROBE_TOKENS));
    let (id, endpoint) = (model.id.clone(), model.endpoint.to_string());
    let mut probe = TierProbe { id: &id, effort: model.effort, report: &mut report };
    let mut timeouts = config.settings.timeouts;
    timeouts.retries = Some(0);
    let mut client = Client::new(model, timeouts);

    let tried = probe.run(&mut client);
    report.connectivity = Check::passed(format!("{endpoint} answers."));
    match tried {
        Ok(check) => report.model = check,
        Err(Error::UnknownModel { said }) => {
            report.model =
                unknown_model(model_key, &id, &said, &client.models().unwrap_or_default());
        }
        Err(error @ (Error::KeyMissing { .. } | Error::KeyRejected { .. })) => {
            report.key = Check::failed(sentence(error));
            report.connectivity =
                Check::failed(format!("{endpoint} answers, but only to a key that it accepts."));
            return report;
        }
        Err(error @ Error::NoBalance { .. }) => {
            report.model = Check::note("Not checked, because of the balance.");
            report.balance = Check::failed(sentence(error));
            return report;
        }
        Err(Error::Stopped) if client.models().is_ok() => {
            report.model = Check::note(format!("{id} was too slow to check."));
        }
        Err(Error::Stopped) => {
            report.connectivity = Check::failed(format!(
                "{endpoint} gave no answer in {MAX_PROBE_TIME:?}. Check base_url and the server."
            ));
            return report;
        }
        Err(error @ Error::RateLimited { .. }) => report.model = Check::note(sentence(error)),
        Err(error @ Error::Refused { status: Some(400 | 403 | 422), .. }) => {
            report.model = Check::failed(format!("{id}: {error}."));
        }
        Err(error) => {
            report.connectivity = Check::failed(sentence(error));
            return report;
        }
    }
    report.balance = balance(&client);
    report
}

struct TierProbe<'a> {
    id: &'a str,
    effort: reasonix_llm::Effort,
    report: &'a mut TierReport,
}

impl TierProbe<'_> {
    /// Many providers take a first request, and refuse only the one that brings their own turn
    /// back. So there are two.
    fn run(&mut self, client: &mut Client) -> Result<Check, Error> {
        let (id, effort, deadline) = (self.id, self.effort, Instant::now() + MAX_PROBE_TIME);
        let tools = &[ToolSpec {
            name: TOOL.into(),
            description: "Reports that you are ready.".into(),
            parameters: json!({"type": "object", "properties": {"word": {"type": "string"}}}),
        }];
        let mut lost_reasoning = false;
        let mut ask = |messages: &[Message]| {
            let mut note = |notice| match notice {
                RequestNotice::Billed(bill) => self.report.bills.push(bill),
                RequestNotice::ReasoningOff => lost_reasoning = true,
                _ => {}
            };
            let is_late = || Instant::now() > deadline;
            client.complete(&ModelRequest { effort, messages, tools }, &is_late, &mut note)
        };
        let mut messages = vec![Message::user(format!(
            "Call {TOOL} with {{\"word\": \"ready\"}}. After that, answer OK."
        ))];
        let reply = ask(&messages)?;
        let calls = match reply.kind {
            ReplyKind::Calls(calls) => calls,
            _ if reply.is_cut_off => {
                return Ok(Check::note(format!(
                    "{id} answers, but reached its output limit before it called a tool."
                )));
            }
            _ => {
                return Ok(Check::failed(format!(
                    "{id} answered without the tool call that it was asked for. Use a model that \
                     has tools, and start llama.cpp with --jinja, or vLLM with \
                     --enable-auto-tool-choice."
                )));
            }
        };
        messages.extend(reply.message);
        messages.extend(calls.iter().map(|call| Message::tool(&call.id, "Noted.")));
        ask(&messages)?;
        let ran = self.report.bills.last().map_or(id, Bill::model_id);
        let name = if ran == id { id.into() } else { format!("{id}, served by {ran},") };
        if lost_reasoning {
            return Ok(Check::note(format!(
                "{name} made a tool call, but only with reasoning off. Set protocol = \"responses\"."
            )));
        }
        Ok(Check::passed(format!("{name} made a tool call.")))
    }
}

fn unknown_model(key: &str, id: &str, said: &str, listed: &[ModelInfo]) -> Check {
    let offered: Vec<_> = listed.iter().take(MAX_LISTED_MODELS).map(|it| it.id.as_str()).collect();
    let fix = if offered.is_empty() {
        format!(
            "It lists no models ({said}). Load one, or take an id from the provider's documentation."
        )
    } else {
        format!("Set it in your config to one of: {}.", offered.join(", "))
    };
    Check::failed(format!("The endpoint doesn't serve {key} ({id}). {fix}"))
}

fn balance(client: &Client) -> Check {
    let balance = match client.balance() {
        Ok(Some(balance)) => balance,
        Ok(None) => return Check::note("This endpoint doesn't report one."),
        Err(error) => return Check::note(format!("Unknown: {error}.")),
    };
    let funds = balance.funds.iter().map(|it| format!("{} {}", it.total, it.currency));
    let funds = funds.collect::<Vec<_>>().join(", ");
    if balance.available {
        Check::passed(format!("{funds}."))
    } else {
        Check::failed(format!("{funds} is too little. Top it up with the provider."))
    }
}
