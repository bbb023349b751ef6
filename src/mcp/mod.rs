//! The MCP server on stdio. It is the only async code: each call runs on a thread of its own.

mod caller;
mod dispatch;
mod outbox;
mod roots;
mod signals;
mod transport;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use reasonix_api::{Arguments, TOOLS};
use reasonix_base::shell::{ABOUT_CMD, is_cmd};
use reasonix_jobs::Record;
use reasonix_service::sessions::CacheWatch;
use reasonix_service::{CallTarget, Service, describe_progress};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, ErrorCode, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::runtime::Handle;

use self::caller::Cancellations;
use self::dispatch::Call;
use self::roots::Roots;
use self::signals::Calls;
use self::transport::{Farewell, Stdio};

/// The longest refusal. One may quote what the host sent, which can be megabytes.
const MAX_REFUSAL_BYTES: usize = 2000;

/// How long a wait goes on once the host has said goodbye. Then it replies with the job's status.
const LAST_WAIT: Duration = Duration::from_secs(2);

/// What the instructions say of a prompt, without and with `share_conversation`.
const WHOLE_BRIEF: &str = "The prompt must stand alone.";
const SHORT_BRIEF: &str = "From Claude Code and Codex the worker gets this conversation and any \
    approved plan, so a short brief will do, with `verify` and `examples`.";

/// Serves until stdin closes or the client says `exit`.
pub(crate) fn serve(
    service: Service,
    max_wait: Option<Duration>,
    shares_conversation: bool,
) -> Result<()> {
    let (farewell, cancellations) = (Farewell::default(), Cancellations::default());
    // A host that has both the plugin and a registration must not see each tool twice.
    let is_spare = reasonix_clients::plugin::repeats_server(&service.clients());
    let server = Server {
        service,
        shares_conversation,
        tools: if is_spare { Vec::new() } else { serde_json::from_str(TOOLS)? },
        max_wait,
        farewell: farewell.clone(),
        cancellations: cancellations.clone(),
        calls: Calls::new(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    runtime.block_on(async {
        // Unlike `serve`, this also answers a client that skips the handshake.
        rmcp::service::serve_directly(server, Stdio::open(farewell, cancellations), None)
            .waiting()
            .await
    })?;
    // This waits for calls that are still at work, so that an undo is never left half done.
    drop(runtime);
    Ok(())
}

struct Server {
    service: Service,
    tools: Vec<Tool>,
    max_wait: Option<Duration>,
    shares_conversation: bool,
    farewell: Farewell,
    cancellations: Cancellations,
    calls: Calls,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                env!("CARGO_PKG_NAME"),
                env!("CARGO_PKG_VERSION"),
            ));
        if self.tools.is_empty() {
            return info;
        }
        let brief = if self.shares_conversation { SHORT_BRIEF } else { WHOLE_BRIEF };
        let text = include_str!("instructions.md").trim_end().replace("{brief}", brief);
        // It comes first, as some hosts cut long instructions short.
        info.with_instructions(if is_cmd() { format!("{ABOUT_CMD} {text}") } else { text })
    }

    /// rmcp would go on by the revision that was asked for, and so refuse a newer client's `ping`.
    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let agreed = self.negotiate_initialize(&request)?;
        request.protocol_version = agreed.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(agreed)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = request.name;
        let Some(definition) = self.tools.iter().find(|known| known.name == tool) else {
            let message = format!("Unknown tool {:?}. tools/list names them.", shorten(&tool));
            return Err(ErrorData::invalid_params(message, None));
        };
        let arguments = Arguments::new(
            request.arguments.unwrap_or_default(),
            (*definition.input_schema).clone(),
        );
        let client = context.client_info().map(|client| client.name);
        let max_wait =
            self.max_wait.unwrap_or_else(|| reasonix_clients::tolerated_wait(client.as_deref()));
        tracing::debug!(%tool, ?client, ?max_wait, "call");

        let target = arguments.read::<CallTarget>().ok().filter(CallTarget::depends_on_host);
        let mut roots = Vec::new();
        if target.is_some() {
            match roots::of_host(&context, request.input_responses).await {
                Roots::Known(known) => roots = known,
                Roots::Ask(question) => return Ok(question.into()),
            }
        }
        let starts_job = definition.input_schema["properties"].get("cwd").is_some();

        let (service, farewell) = (self.service.clone(), self.farewell.clone());
        let (cancellations, at_work) = (self.cancellations.clone(), self.calls.begin());
        let result = on_own_thread(move || {
            let _at_work = at_work;
            let service = match target {
                Some(target) if starts_job => locate(&service, &target, &roots, client.as_deref())
                    .map_err(|refusal| shorten(&refusal.to_string()))?,
                _ => service.among(&roots).unwrap_or(service),
            };
            let site = caller::call_site(&service, &json!(context.meta));
            let (request, service) = (json!(context.id), service.for_caller(site.caller.clone()));
            let mut cache = CacheWatch::for_call(&site);
            let prices = || service.prices_for_wake_ups();
            let mut progress = Progress::new(context);
            let is_too_late = || farewell.get().is_some_and(|at| at.elapsed() >= LAST_WAIT);
            let observer = &mut |job: &Record| {
                let is_wanted = progress.report(job);
                if !is_wanted && cancellations.is_deliberate(&request, client.as_deref()) {
                    service.interrupt(job);
                }
                is_wanted && !is_too_late() && !cache.is_due(job.spec.created, prices)
            };
            let call = Call { service: &service, max_wait, observer };
            let reply = call.run(&tool, arguments).map_err(|refusal| shorten(&refusal));
            service.count_returned(reply.as_ref().unwrap_or_else(|refusal| refusal).len());
            reply
        });
        Ok(result.await.into())
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        match request.method.as_str() {
            // MCP has no such method, but the original did.
            "shutdown" => Ok(CustomResult::new(serde_json::Value::Null)),
            // A known method arrives here when its parameters have the wrong shape.
            "tools/call" => {
                let message = "tools/call needs a string `name` and an object `arguments`.";
                Err(ErrorData::invalid_params(message, None))
            }
            other => {
                let message = format!("Method not found: {}", shorten(other));
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None))
            }
        }
    }
}

/// The service in the tree that the host is in, or a refusal if that is in doubt.
fn locate(
    service: &Service,
    target: &CallTarget,
    roots: &[PathBuf],
    client: Option<&str>,
) -> Result<Service> {
    let service = service.among(roots)?;
    let is_chosen = !roots.is_empty() || reasonix_clients::starts_in_project(client);
    service.ensure_is_project(target.cwd.as_deref(), is_chosen)?;
    Ok(service)
}

/// Runs a handler without holding up other requests. Even a panic in it gets a reply.
async fn on_own_thread(
    handler: impl FnOnce() -> Result<String, String> + Send + 'static,
) -> CallToolResult {
    let reply = tokio::task::spawn_blocking(handler).await.unwrap_or_else(|panic| {
        Err(format!("A bug in reasonix stopped this call ({panic}). Running jobs are unaffected."))
    });
    match reply {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
    }
}

fn shorten(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_REFUSAL_BYTES)].to_owned()
}

/// Tells a client that asked for it how a wait is going.
struct Progress {
    context: RequestContext<RoleServer>,
    sent: u32,
    last: Option<(Instant, String)>,
}

impl Progress {
    const MIN_GAP: Duration = Duration::from_millis(200);
    /// Some clients give up on a call that has gone quiet.
    const MAX_GAP: Duration = Duration::from_secs(5);

    fn new(context: RequestContext<RoleServer>) -> Self {
        Self { context, sent: 0, last: None }
    }

    /// Returns whether the client still wants the reply.
    fn report(&mut self, job: &Record) -> bool {
        if self.context.ct.is_cancelled() {
            return false;
        }
        let Some(token) = self.context.meta.get_progress_token() else { return true };
        let message = describe_progress(job);
        let is_due = self.last.as_ref().is_none_or(|(at, said)| {
            at.elapsed() >= if *said == message { Self::MAX_GAP } else { Self::MIN_GAP }
        });
        if is_due {
            self.sent += 1;
            let note =
                ProgressNotificationParam::new(token, self.sent.into()).with_message(&message);
            // A client that has gone will not miss it.
            let _ = Handle::current().block_on(self.context.peer.notify_progress(note));
            self.last = Some((Instant::now(), message));
        }
        true
    }
}

#[cfg(test)]
mod tests {
    #[tokio::test]
    async fn a_handler_that_panics_still_gets_a_reply() {
        let reply = super::on_own_thread(|| panic!("planted")).await;
        assert_eq!(reply.is_error, Some(true));
        assert!(serde_json::to_string(&reply).unwrap().contains("planted"));
    }
}
