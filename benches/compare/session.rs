//! A server at work in a project, with a home directory and a model of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use reasonix_testkit::{McpClient, Reply, Scratch, ToolResult, wait_for, wait_until};
use serde_json::{Value, json};

use crate::footprint;
use crate::model::{Asked, Model};
use crate::server::Server;

pub(crate) struct Session {
    pub(crate) host: McpClient,
    pub(crate) model: Model,
    pub(crate) place: Place,
}

/// Where a server keeps its files. Dropping it leaves the project with no trace of any job.
pub(crate) struct Place {
    server: Server,
    project: PathBuf,
    home: Scratch,
}

/// A job whose worker is waiting for the model.
pub(crate) struct Job {
    pub(crate) id: String,
    /// Milliseconds from `start_task` to the last byte of the first request.
    pub(crate) first_request: f64,
    asked: Asked,
}

impl Session {
    pub(crate) fn open(server: &Server, project: &Scratch, model: Model) -> Result<Self> {
        let home = Scratch::without_git().using(&model.mock);
        home.user_config(server.settings);
        let place = Place { server: server.clone(), project: project.project(), home };
        // Without this, the Node server would look for one above the project.
        fs::create_dir_all(place.records())?;
        Ok(Self { host: place.connect(&mut place.command()), model, place })
    }

    /// A session for timings.
    pub(crate) fn quick(server: &Server, project: &Scratch) -> Result<Self> {
        Self::open(server, project, Model::quick())
    }

    pub(crate) fn start(&mut self) -> Result<Job> {
        self.start_with(json!({}))
    }

    pub(crate) fn start_with(&mut self, mut arguments: Value) -> Result<Job> {
        arguments["prompt"] = "Look around the project.".into();
        let called = Instant::now();
        let started = self.host.call("reasonix_start_task", arguments);
        ensure!(!started.is_error, "The job was refused: {}", started.text);
        let asked = self.model.next_request()?;
        let first_request = millis(asked.request.arrived() - called);
        Ok(Job { id: started.job_id().into(), first_request, asked })
    }

    /// Has the model call a tool, whose result must hold `expected`. Returns the milliseconds from
    /// the model's reply to the last byte of the next request, so the mock's checks don't count.
    pub(crate) fn turn(&self, job: &mut Job, call: Reply, expected: &str) -> Result<f64> {
        let replied = Instant::now();
        job.asked.answer(call);
        job.asked = self.model.next_request()?;
        let result = job.last_result();
        ensure!(result.contains(expected), "A tool's result lacks {expected:?}: {result}");
        Ok(millis(job.asked.request.arrived() - replied))
    }

    /// Has the model answer, and returns the result of the job, which must complete.
    pub(crate) fn finish(&mut self, job: Job) -> Result<ToolResult> {
        job.asked.answer(Reply::text("There is nothing to change."));
        let result = wait_for("the job ends", || {
            let result = self.host.call("reasonix_get_result", json!({"job_id": job.id}));
            (!result.is_error).then_some(result)
        });
        ensure!(result["status"] == "completed", "The job did not complete: {}", result.text);
        Ok(result)
    }

    /// Every process of the session but the server.
    pub(crate) fn workers(&self) -> Vec<u32> {
        self.place.processes().into_iter().filter(|&pid| pid != self.host.pid()).collect()
    }

    pub(crate) fn wait_for_workers_to_exit(&self) {
        wait_until("the workers exit", || self.workers().is_empty());
    }
}

impl Job {
    pub(crate) fn last_result(&self) -> &str {
        self.asked.request.last_tool_result()
    }

    /// Answers without waiting for the next request.
    pub(crate) fn reply(&self, reply: Reply) {
        self.asked.answer(reply);
    }
}

impl Place {
    pub(crate) fn command(&self) -> Command {
        let Server { program, arguments, variables, .. } = &self.server;
        let mut command = self.home.command(program);
        command.args(arguments).envs(variables.iter().cloned()).current_dir(&self.project);
        command
    }

    /// Starts the server and shakes hands.
    pub(crate) fn connect(&self, command: &mut Command) -> McpClient {
        let mut host = McpClient::spawn(command).named(self.server.host);
        host.handshake("2025-11-25");
        host
    }

    /// Adds to the user's config, which each job reads when it starts.
    pub(crate) fn configure(&self, settings: &str) {
        self.home.user_config(&format!("{}\n{settings}", self.server.settings));
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.home.home()
    }

    /// Every file that the server has written.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        [self.home.home(), self.records()].iter().flat_map(|it| footprint::files_in(it)).collect()
    }

    /// The server, its workers and their commands.
    pub(crate) fn processes(&self) -> Vec<u32> {
        let roots: [&Path; 2] = [&self.project, self.home.root()];
        footprint::processes_in(&roots)
    }

    fn records(&self) -> PathBuf {
        self.project.join(".reasonix")
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            wait_until("the session's processes end", || self.processes().is_empty());
        }
        let _ = fs::remove_dir_all(self.records());
    }
}

pub(crate) fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub(crate) fn shell(command: &str) -> Reply {
    Reply::call("run_command", json!({"command": command}))
}
