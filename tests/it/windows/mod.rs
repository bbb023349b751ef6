//! What only Windows does. `.ci/run` runs these under Wine, except for [`ntfs`].

mod copies;
mod jobs;
mod ntfs;
mod shells;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use reasonix_testkit::{McpClient, MockModel, Reply, Scratch};
use serde_json::json;

use crate::scenes::*;
use crate::support::*;

const UNITTEST: &str = "python -m unittest";
const TESTS: &str = "import unittest\nfrom calc import add\n\n\nclass Add(unittest.TestCase):\n    \
    def test_加法(self):\n        self.assertEqual(add(2, 3), 5)\n";

/// A project in Python with a broken `add`, and no repository.
fn in_python(replies: impl IntoIterator<Item = Reply>) -> World {
    let world = World::on(Scratch::without_git(), MockModel::scripted(replies));
    world.write("calc.py", "def add(a, b):\r\n    return a - b\r\n").write("test_calc.py", TESTS);
    world.user_config("escalation = []\nrepair_rounds = 0");
    world
}

/// A server on a machine without Git, where commands run in cmd.exe. It has yet to shake hands.
fn server_without_git(world: &World) -> McpClient {
    McpClient::spawn(world.reasonix().arg("serve").env("PATH", path_without_git()))
}

pub(crate) fn path_without_git() -> OsString {
    let path = env::var_os("PATH").unwrap();
    env::join_paths(env::split_paths(&path).filter(|dir| !dir.join("git.exe").exists())).unwrap()
}

fn with_cmd(world: &World) -> Host {
    let mut server = server_without_git(world);
    server.handshake("2025-11-25");
    Host(server)
}

#[test]
fn no_command_runs_until_the_user_agrees() {
    let world = World::scripted([shell("echo > made"), done()]);
    world.user_config("sandbox = \"auto\"");

    let result = world.job(json!({}));

    assert_warns(&result, "there is no sandbox on Windows");
    assert_warns(&result, "set sandbox = \"off\"");
    assert!(!world.exists("made"));
}

#[test]
fn credentials_in_app_data_are_hidden() {
    let files = [
        "Roaming/GitHub CLI/hosts.yml",
        "Roaming/gcloud/credentials.db",
        "Roaming/gnupg/private-keys-v1.d/a.key",
        "Roaming/Zed/settings.json",
        "Roaming/Microsoft/Windows/PowerShell/PSReadLine/ConsoleHost_history.txt",
        "Local/Google/Chrome/User Data/Local State",
    ];
    let path = |file: &str| PathBuf::from("../home/AppData").join(file);
    let reads = files.map(|file| read(&path(file).to_string_lossy().to_uppercase()));
    let harmless = read("../home/AppData/Roaming/pip/pip.ini");
    let world = World::scripted(reads.into_iter().chain([harmless, done()]));
    for file in files {
        world.write(path(file), "a credential of mine");
    }
    world.write(path("Roaming/pip/pip.ini"), "a mirror");

    world.job(json!({}));

    assert!(!world.model.last_request().mentions("a credential of mine"));
    assert!(world.model.last_request().mentions("a mirror"));
}
