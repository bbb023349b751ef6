//! A host: an MCP client for any server on stdio.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Index;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::wait::{GIVE_UP, wait_for};

/// The revision of MCP that has no handshake.
pub const STATELESS: &str = "2026-07-28";
/// Every revision of MCP, oldest first.
pub const REVISIONS: [&str; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS];

/// A running server. Anything but protocol on its stdout fails the test. It is killed on drop.
pub struct McpClient {
    server: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<Vec<u8>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Replies that nobody has asked for yet, with their sizes.
    replies: Vec<(Value, usize)>,
    notifications: Vec<Value>,
    name: String,
    is_stateless: bool,
    last_id: u64,
}

/// A request that has been sent. Its id is its progress token too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    pub id: u64,
}

/// What a tool returned. Indexing reaches into its JSON.
#[derive(Clone, Debug)]
pub struct ToolResult {
    /// The text blocks, which are what a host's model reads.
    pub text: String,
    /// `text` parsed, or null.
    pub json: Value,
    pub is_error: bool,
    /// The size of the whole line on the wire.
    pub bytes: usize,
    /// The whole JSON-RPC reply.
    pub message: Value,
}

impl Index<&str> for ToolResult {
    type Output = Value;

    fn index(&self, field: &str) -> &Value {
        assert!(self.json.is_object(), "wanted `{field}`, but the tool said: {}", self.text);
        &self.json[field]
    }
}

impl ToolResult {
    /// A field that must be a string.
    #[track_caller]
    pub fn string(&self, field: &str) -> &str {
        self[field].as_str().unwrap_or_else(|| panic!("no string `{field}` in {}", self.text))
    }

    /// The `job_id` field.
    #[track_caller]
    pub fn job_id(&self) -> &str {
        self.string("job_id")
    }
}

impl McpClient {
    /// Starts a server and shakes hands as most hosts do.
    #[track_caller]
    pub fn connect(command: &mut Command) -> Self {
        let mut client = Self::spawn(command);
        client.handshake("2025-11-25");
        client
    }

    /// Starts a server and says nothing to it.
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let program = command.get_program().to_owned();
        let mut server = command.spawn().unwrap_or_else(|e| panic!("can't start {program:?}: {e}"));

        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(server.stdout.take().unwrap());
        thread::spawn(move || {
            stdout.split(b'\n').map_while(Result::ok).try_for_each(|l| sender.send(l))
        });

        let stderr = Arc::new(Mutex::new(Vec::new()));
        let (mut pipe, log) = (server.stderr.take().unwrap(), Arc::clone(&stderr));
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                log.lock().unwrap().extend(&buffer[..length]);
            }
        });

        Self {
            stdin: server.stdin.take(),
            server,
            lines,
            stderr,
            replies: Vec::new(),
            notifications: Vec::new(),
            name: "testkit".into(),
            is_stateless: false,
            last_id: 0,
        }
    }

    /// Goes by this name, such as `claude-code`, from the handshake on.
    pub fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    /// Opens a session in this revision. Returns the result of `initialize` or `server/discover`.
    #[track_caller]
    pub fn handshake(&mut self, revision: &str) -> Value {
        self.is_stateless = revision == STATELESS;
        if self.is_stateless {
            return self.result_of("server/discover", json!({}));
        }
        let hello =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": self.info()});
        let result = self.result_of("initialize", hello);
        self.notify("notifications/initialized", json!({}));
        result
    }

    /// The server's tools.
    #[track_caller]
    pub fn tools(&mut self) -> Vec<Value> {
        serde_json::from_value(self.result_of("tools/list", json!({}))["tools"].take()).unwrap()
    }

    /// Calls a tool and waits for its result.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> ToolResult {
        let pending = self.start_call(tool, arguments);
        self.finish_call(pending)
    }

    /// Calls a tool, asking for progress, and doesn't wait.
    #[track_caller]
    pub fn start_call(&mut self, tool: &str, arguments: Value) -> Pending {
        let meta = json!({"progressToken": self.last_id + 1});
        self.send("tools/call", json!({"name": tool, "arguments": arguments, "_meta": meta}))
    }

    /// Waits for a call's result. A protocol error fails the test: use [`Self::receive`] for those.
    #[track_caller]
    pub fn finish_call(&mut self, pending: Pending) -> ToolResult {
        let (message, bytes) = self.take_reply(&pending.id.into());
        let result = &message["result"];
        let blocks = result["content"].as_array().unwrap_or_else(|| panic!("no result: {message}"));
        let text: String = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        let json = serde_json::from_str(&text).unwrap_or_default();
        ToolResult { text, json, is_error: result["isError"] == true, bytes, message }
    }

    /// Tells the server that a request's reply is not wanted.
    pub fn cancel(&mut self, pending: Pending) {
        self.notify("notifications/cancelled", json!({"requestId": pending.id}));
    }

    /// The parameters of the progress notifications that a call has had so far.
    pub fn progress(&mut self, pending: Pending) -> Vec<Value> {
        self.catch_up();
        let all = self.notifications.iter().filter(|n| n["method"] == "notifications/progress");
        all.map(|n| n["params"].clone()).filter(|p| p["progressToken"] == pending.id).collect()
    }

    /// Whether a request's reply has arrived and is still to be taken.
    pub fn has_reply(&mut self, pending: Pending) -> bool {
        self.catch_up();
        self.replies.iter().any(|(reply, _)| reply["id"] == pending.id)
    }

    /// Sends a request and waits for the whole reply, be it a `result` or an `error`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let pending = self.send(method, params);
        self.receive(pending.id)
    }

    /// Sends a request and doesn't wait. Null `params` are left out.
    #[track_caller]
    pub fn send(&mut self, method: &str, mut params: Value) -> Pending {
        self.last_id += 1;
        if self.is_stateless {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            meta["io.modelcontextprotocol/clientInfo"] = self.info();
        }
        self.send_message(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method}), params);
        Pending { id: self.last_id }
    }

    /// Waits for the reply with this id. `Value::Null` stands for one without an id.
    #[track_caller]
    pub fn receive(&mut self, id: impl Into<Value>) -> Value {
        self.take_reply(&id.into()).0
    }

    /// Sends a notification.
    #[track_caller]
    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_message(json!({"jsonrpc": "2.0", "method": method}), params);
    }

    /// Sends any bytes, and a line break.
    #[track_caller]
    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let stdin = self.stdin.as_mut().expect("stdin is still open");
        if let Err(error) = stdin.write_all(&[line.as_ref(), b"\n"].concat()) {
            panic!("the server isn't reading ({error}). Its stderr:\n{}", self.stderr());
        }
    }

    /// Ends the session as a host does.
    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Waits for the server to end by itself.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("the server exits", || self.server.try_wait().unwrap())
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.server.id()
    }

    /// What the server has logged so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.stderr.lock().unwrap()).into_owned()
    }

    fn info(&self) -> Value {
        json!({"name": self.name, "version": "1.0.0"})
    }

    #[track_caller]
    fn send_message(&mut self, mut message: Value, params: Value) {
        if !params.is_null() {
            message["params"] = params;
        }
        self.send_line(message.to_string());
    }

    #[track_caller]
    fn result_of(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.request(method, params);
        assert!(reply["error"].is_null(), "{method} failed: {reply}");
        reply["result"].take()
    }

    #[track_caller]
    fn take_reply(&mut self, id: &Value) -> (Value, usize) {
        let deadline = Instant::now() + GIVE_UP;
        loop {
            if let Some(at) = self.replies.iter().position(|(reply, _)| reply["id"] == *id) {
                return self.replies.remove(at);
            }
            match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) => self.file(&line),
                Err(why) => {
                    panic!("no reply to {id} ({why}). The server's stderr:\n{}", self.stderr())
                }
            }
        }
    }

    fn catch_up(&mut self) {
        while let Ok(line) = self.lines.try_recv() {
            self.file(&line);
        }
    }

    fn file(&mut self, line: &[u8]) {
        let message: Value = serde_json::from_slice(line).unwrap_or_default();
        let has = |field| message.get(field).is_some();
        let is_protocol =
            message["jsonrpc"] == "2.0" && (has("method") || has("result") != has("error"));
        assert!(is_protocol, "not protocol, on stdout: {:?}", String::from_utf8_lossy(line));
        match has("method") {
            true => self.notifications.push(message),
            false => self.replies.push((message, line.len())),
        }
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.server.kill();
        let _ = self.server.wait();
        // A process that inherited the pipe could keep it open, so its end is not waited for.
        while !thread::panicking()
            && let Ok(line) = self.lines.recv_timeout(Duration::from_millis(100))
        {
            // The kill may have torn the last message.
            let parsed = serde_json::from_slice::<Value>(&line);
            if !(line.starts_with(b"{") && parsed.is_err_and(|error| error.is_eof())) {
                self.file(&line);
            }
        }
    }
}
