//! Tells the variables that hold secrets from those that hold settings.

const SECRET_WORDS: &[&str] =
    &["AUTH", "COOKIE", "CREDS", "DSN", "JWT", "KEY", "KEYS", "PASS", "PAT", "PWD", "WEBHOOK"];
const SECRET_ENDINGS: &[&str] = &[
    "ACCESSKEY",
    "APIKEY",
    "ASKPASS",
    "AUTHORIZATION",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PRIVATEKEY",
    "SECRET",
    "SECRETKEY",
    "SECRETS",
    "TOKEN",
];

/// Whether a `pass_env` entry names this variable.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

pub(super) fn looks_secret(name: &str, value: &str, network: bool) -> bool {
    let name = name.to_ascii_uppercase();
    // Git refuses to start when one of these numbered variables is missing.
    if name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_") {
        return false;
    }
    let by_name = name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    });
    let is_switch = matches!(value, "" | "0" | "1" | "true" | "false");
    let is_needed_proxy = network && name.ends_with("_PROXY");
    (by_name && !is_switch)
        || value.contains("PRIVATE KEY-----")
        || (has_url_password(value) && !is_needed_proxy)
}

fn has_url_password(value: &str) -> bool {
    let mut authorities =
        value.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ']).next());
    authorities
        .any(|authority| authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_settings() {
        for name in [
            "OPENAI_API_KEY",
            "GH_TOKEN",
            "PGPASSWORD",
            "npm_config__authToken",
            "SSH_AUTH_SOCK",
            "KEY2",
        ] {
            assert!(looks_secret(name, "value", false), "{name}");
        }
        for name in
            ["PATH", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM", "KEYBOARD", "GIT_CONFIG_KEY_0"]
        {
            assert!(!looks_secret(name, "value", false), "{name}");
        }
        assert!(!looks_secret("SKIP_AUTH", "1", false));
    }

    #[test]
    fn a_url_with_a_password_is_secret_unless_it_is_the_way_out() {
        assert!(looks_secret("DATABASE_URL", "postgres://me:pw@db/app", true));
        assert!(!looks_secret("DATABASE_URL", "postgres://me@db:5432/a:b@c", true));
        assert!(looks_secret("https_proxy", "http://me:pw@proxy", false));
        assert!(!looks_secret("https_proxy", "http://me:pw@proxy", true));
    }
}
