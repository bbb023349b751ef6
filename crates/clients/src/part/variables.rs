//! The variables to ask for from a client that passes on only those that are named, as Codex does.

use crate::ClientEnvironment;

/// Ours, then the network's, then those that find and configure toolchains.
const NAMES: &str = "
    DEEPSEEK_API_KEY DEEPSEEK_BASE_URL REASONIX_WORKER_TIMEOUT REASONIX_LOG_LEVEL
    CODEX_HOME XDG_CONFIG_HOME XDG_STATE_HOME XDG_DATA_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR
    HTTPS_PROXY HTTP_PROXY ALL_PROXY NO_PROXY https_proxy http_proxy all_proxy no_proxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
    VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PYENV_ROOT PYENV_VERSION PYTHONPATH
    PIP_INDEX_URL PIP_CACHE_DIR UV_CACHE_DIR UV_DEFAULT_INDEX UV_PROJECT_ENVIRONMENT UV_PYTHON
    NODE_OPTIONS NODE_PATH NVM_DIR PNPM_HOME VOLTA_HOME COREPACK_HOME BUN_INSTALL DENO_DIR
    NPM_CONFIG_REGISTRY PLAYWRIGHT_BROWSERS_PATH
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
    GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOPROXY GOPRIVATE GOTOOLCHAIN
    JAVA_HOME JAVA_TOOL_OPTIONS GRADLE_USER_HOME MAVEN_HOME MAVEN_OPTS ANDROID_HOME
    GEM_HOME GEM_PATH BUNDLE_PATH RBENV_ROOT DOTNET_ROOT NUGET_PACKAGES
    ASDF_DATA_DIR MISE_DATA_DIR
    CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH
    PKG_CONFIG_PATH CMAKE_PREFIX_PATH SDKROOT DEVELOPER_DIR
";

/// The usual names, and those that the user's config adds. A client takes no patterns, so a
/// `PREFIX*` becomes the names that match it at present.
pub(crate) fn to_pass(env: &ClientEnvironment, configured: &[String]) -> Vec<String> {
    let mut names: Vec<String> = NAMES.split_whitespace().map(String::from).collect();
    for pattern in configured {
        let mut more: Vec<_> = match pattern.strip_suffix('*') {
            Some(prefix) => env.variables.keys().filter(|name| name.starts_with(prefix)).collect(),
            None => vec![pattern],
        };
        more.retain(|name| !names.contains(name));
        more.sort();
        names.extend(more.into_iter().cloned());
    }
    names
}
