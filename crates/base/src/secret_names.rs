//! Tells the variables and files that hold secrets from those that hold settings, by their names.

use std::path::Path;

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

/// Parts of a name that make a file a template for a dotenv file, as in `.env.example`.
const TEMPLATE_WORDS: [&str; 5] = ["dist", "example", "sample", "template", "tpl"];

/// Whether a word of a name, in capitals, says that it holds a secret, as `KEY` does.
pub fn is_secret_word(word: &str) -> bool {
    SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Whether this is a file of variables, such as `.env.local`, `prod.env` or `.envrc`.
pub fn is_dotenv(path: &Path) -> bool {
    if crate::folders::is_source(path) {
        return false;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let mut words = name.split(['.', '-', '_', '~', ' ']);
    let is_named = [".flaskenv", ".secrets"].contains(&&*name)
        || name.starts_with(".dev.vars")
        || (name.contains(".env") && words.clone().any(|word| ["env", "envrc"].contains(&word)))
        || path.iter().any(|folder| folder == ".envs");
    is_named && !words.any(|word| TEMPLATE_WORDS.contains(&word))
}

/// Whether commands must not get this variable. With `network` they need a proxy's password.
pub fn looks_secret(name: &str, value: &str, network: bool) -> bool {
    let name = name.to_ascii_uppercase();
    // Git refuses to start when one of these numbered variables is missing.
    if name.starts_with("GIT_CONFIG_KEY_") || name.starts_with("GIT_CONFIG_VALUE_") {
        return false;
    }
    let by_name = name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word);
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
    fn dotenv_files_are_told_from_templates_and_source() {
        for path in [".env", "a/.ENV.local", "prod.env", ".envrc", ".env~", ".envs/.prod/.django"] {
            assert!(is_dotenv(Path::new(path)), "{path}");
        }
        for path in [".env.example", "sample.env", "vite.env.ts", "env", ".environment", ".env/a"] {
            assert!(!is_dotenv(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_url_with_a_password_is_secret_unless_it_is_the_way_out() {
        assert!(looks_secret("DATABASE_URL", "postgres://me:pw@db/app", true));
        assert!(!looks_secret("DATABASE_URL", "postgres://me@db:5432/a:b@c", true));
        assert!(looks_secret("https_proxy", "http://me:pw@proxy", false));
        assert!(!looks_secret("https_proxy", "http://me:pw@proxy", true));
    }
}
