//! The mock's threads: one that accepts, and one a connection.

use std::collections::HashMap;
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::{Value, json};

use super::api::Api;
use super::cache::{Cache, tokens_in};
use super::reply::{Reply, Tokens};
use super::request::Request;
use super::validate::{self, Rules};
use super::{http, respond};

/// Takes how many requests have reached it before, and the next.
type Script = Box<dyn Fn(usize, &Request) -> Reply + Send + Sync>;

pub(super) struct Server {
    pub address: SocketAddr,
    script: Script,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub rules: Rules,
    pub requests: Vec<Request>,
    pub billed: Vec<Tokens>,
    pub faults: Vec<String>,
    pub connections: usize,
    open: HashMap<usize, TcpStream>,
    cache: Cache,
    accepted: usize,
    is_stopped: bool,
}

impl Server {
    pub(super) fn start(script: Script) -> Arc<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let server = Arc::new(Self { address, script, state: Mutex::default() });
        let accepting = Arc::clone(&server);
        thread::spawn(move || accepting.accept(&listener));
        server
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(super) fn stop(&self) {
        let mut state = self.state();
        state.is_stopped = true;
        // Either may be closed already. The connection wakes the thread that accepts, which can't
        // give up the port while the state is locked.
        for socket in state.open.values() {
            let _ = socket.shutdown(Shutdown::Both);
        }
        let _ = TcpStream::connect(self.address);
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for socket in listener.incoming().flatten() {
            let mut state = self.state();
            if state.is_stopped {
                return;
            }
            state.connections += 1;
            let (number, server) = (state.connections, Arc::clone(&self));
            state.open.insert(number, socket.try_clone().unwrap());
            thread::spawn(move || {
                // A client may hang up at any point, and some replies do so on purpose.
                let _ = server.converse(&socket);
                server.state().open.remove(&number);
            });
        }
    }

    fn converse(&self, socket: &TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut reader = BufReader::new(socket);
        loop {
            let incoming = http::read_request(&mut reader)?;
            let rules = self.state().rules.clone();
            let refusal = rules.refuse_key(&incoming);
            let closes = incoming.header("connection") == Some("close");
            let route = incoming.path.split('?').next().unwrap_or_default();
            if let ("POST", Some(api)) = (incoming.method.as_str(), Api::at(route)) {
                self.complete(socket, Request::new(incoming, api), &rules, refusal)?;
            } else if incoming.method == "CONNECT" {
                // As a proxy, whose every tunnel ends here.
                io::Write::write_all(&mut &*socket, b"HTTP/1.1 200 OK\r\n\r\n")?;
            } else {
                let reply = refusal.unwrap_or_else(|| account_page(route, &rules));
                respond::plain(socket, &reply)?;
            }
            if closes {
                return Ok(());
            }
        }
    }

    fn complete(
        &self,
        socket: &TcpStream,
        request: Request,
        rules: &Rules,
        refusal: Option<Reply>,
    ) -> io::Result<()> {
        let rendered = rules.is_checking.then(|| validate::render(&request, rules));
        let prompt = rendered.clone().and_then(Result::ok);
        let input = prompt.as_deref().map_or(request.body().len() as u64 * 3 / 10, tokens_in);
        let request = request.with_prompt(prompt.clone());
        let refusal = refusal.or_else(|| match rendered {
            Some(Err(why)) => Some(self.fault("a request was rejected", &why)),
            _ => (input > rules.context_tokens)
                .then(|| Reply::context_overflow(rules.context_tokens, input)),
        });
        let unscripted = refusal.or_else(|| answer_to_setup(&request));
        // Under one lock, so that the request that a test saw first gets the script's first reply.
        let position = {
            let mut state = self.state();
            if !rules.is_checking {
                state.requests.clear();
            }
            state.requests.push(request.clone());
            let position = state.accepted;
            state.accepted += usize::from(unscripted.is_none());
            position
        };
        let reply = unscripted.unwrap_or_else(|| self.run_script(position, &request));
        reply.hold(|| self.state().is_stopped);
        let reply = reply.filled_in(position, request.effort() != "none", request.turn());
        let mut tokens = Tokens { input, cached: 0, output: reply.output_tokens() };
        if reply.reaches_the_model() {
            let mut state = self.state();
            if let Some(prompt) = prompt {
                tokens.cached = state.cache.serve(request.model(), prompt, reply.reasoning());
            }
            tokens = reply.usage.unwrap_or(tokens);
            state.billed.extend(reply.reports_usage().then_some(tokens));
        }
        respond::completion(socket, &reply, &request, tokens)
    }

    fn run_script(&self, position: usize, request: &Request) -> Reply {
        panic::catch_unwind(AssertUnwindSafe(|| (self.script)(position, request))).unwrap_or_else(
            |panic| {
                let formatted = panic.downcast_ref::<String>().map(String::as_str);
                let why = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                self.fault("the script failed", why)
            },
        )
    }

    fn fault(&self, what: &str, why: &str) -> Reply {
        self.state().faults.push(format!("{what}: {why}"));
        Reply::error(400, why)
    }
}

/// `reasonix setup` asks for a call of this one tool. That is answered as the account's pages are,
/// so that no script has to allow for it.
fn answer_to_setup(request: &Request) -> Option<Reply> {
    const TOOL: &str = "report_ready";
    let call = || Reply::call(TOOL, json!({"word": "ready"}));
    let reply = || if request.turn() == 0 { call() } else { Reply::text("OK") };
    (request.tool_names() == [TOOL]).then(reply)
}

fn account_page(route: &str, rules: &Rules) -> Reply {
    let describe = |id: &str| json!({"id": id, "object": "model", "owned_by": "deepseek", "context_window": rules.context_tokens});
    let page = match route {
        "/models" | "/v1/models" => {
            json!({"object": "list", "data": rules.listed_models().map(describe).collect::<Value>()})
        }
        "/user/balance" => json!({
            "is_available": true,
            "balance_infos": [{
                "currency": "USD",
                "total_balance": "12.34",
                "granted_balance": "0.00",
                "topped_up_balance": "12.34",
            }],
        }),
        _ => return Reply::error(404, "Not Found"),
    };
    Reply::raw(200, "application/json", page.to_string())
}
