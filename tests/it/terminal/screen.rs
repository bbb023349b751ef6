//! The binary on a real terminal, which tmux provides.

use reasonix_testkit::wait_until;

use super::*;

/// A shell in the project, on an 80x24 terminal of its own. `$R` is the binary.
struct Window<'a>(&'a World);

impl<'a> Window<'a> {
    fn open(world: &'a World) -> Self {
        let window = Self(world);
        window.tmux(&["-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "24", "sh"]);
        window
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = self.0.command("tmux");
        command.args(["-u", "-S"]).arg(self.0.root().join("tmux")).args(arguments);
        Ran::of(command.env("R", BINARY).env("LC_ALL", "C.UTF-8").env("SHELL", "/bin/sh")).stdout
    }

    fn keys(&self, keys: &[&str]) -> &Self {
        self.tmux(&[&["send-keys"], keys].concat());
        self
    }

    fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"])
    }

    #[track_caller]
    fn shows(&self, words: &str) -> &Self {
        wait_until(&format!("the screen to show {words:?}"), || self.screen().contains(words));
        self
    }

    #[track_caller]
    fn hides_typing(&self) {
        let terminal = self.tmux(&["display", "-p", "#{pane_tty}"]);
        let modes = || Ran::of(self.0.command("stty").args(["-F", terminal.trim()])).stdout;
        wait_until("the echo to be off", || modes().split_whitespace().any(|mode| mode == "-echo"));
    }

    /// Runs a line, after which the shell says how it ended and whether the terminal is as it was.
    fn run(&self, line: &str) -> &Self {
        let check = r#"code=$?; [ "$modes" = "$(stty -g)" ] && echo "sound after $code""#;
        self.keys(&[&format!("modes=$(stty -g); {line}; {check}"), "Enter"])
    }

    #[track_caller]
    fn is_sound_after(&self, code: u8) {
        self.shows(&format!("sound after {code}\n"));
        assert_eq!(self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn watch_cancels_undoes_applies_and_resumes_a_real_job() {
    let world = World::new(fixing_then_thinking(&Gate::new()));
    let window = Window::open(&world);
    window.run("$R watch").shows("No jobs yet");

    detach(&world, "Fix add");
    window.shows("Edited calc.sh").keys(&["Tab"]).shows("+  echo $(($1 + $2))");
    window.keys(&["s", "快一点", "Enter"]).shows("Sent.");
    window.keys(&["c", "y"]).shows("is cancelled.").shows("u undo");
    window.keys(&["u", "y"]).shows("is undone").shows("a apply");
    assert_eq!(world.read("calc.sh"), BROKEN);
    window.keys(&["a", "y"]).shows("is applied");
    assert_eq!(world.read("calc.sh"), FIXED);

    window.keys(&["s"]).shows("Resume:").tmux(&["set-buffer", "继续\nand test"]);
    window.tmux(&["paste-buffer", "-p"]);
    window.keys(&["Enter"]).shows("› ↻ 继续 and test");
    wait_until("the model to be told", || world.model.last_request().mentions("继续\nand test"));
    window.tmux(&["resize-window", "-x", "150", "-y", "40"]);
    window
        .shows("CACHE  ID")
        .keys(&["c", "y"])
        .shows("is cancelled.")
        .keys(&["q"])
        .is_sound_after(0);
}

#[test]
#[ignore = "needs tmux"]
fn watch_gives_the_terminal_back_when_it_is_told_to_end() {
    let world = World::scripted([]);
    let window = Window::open(&world);
    window.run("sh -c 'echo $$ > ../pid; exec $R watch'").shows("No jobs yet");
    signal("TERM", world.read("../pid").trim());
    window.is_sound_after(143);
}

#[test]
#[ignore = "needs tmux"]
fn ctrl_c_leaves_no_trace_of_the_progress_line() {
    let world = World::new(fixing_then_thinking(&Gate::new()));
    let window = Window::open(&world);
    window.run("trap : INT; $R run 'Fix add'");
    world.model.wait_for_requests(2);
    window.shows("Thinking").keys(&["C-c"]).is_sound_after(1);
    assert!(!window.screen().contains("Thinking"));
}

#[test]
#[ignore = "needs tmux"]
fn on_a_terminal_a_bare_command_helps_and_jobs_fit() {
    let world = World::scripted([done()]);
    world.cli(&["run", &"很长的任务".repeat(20)]);
    let window = Window::open(&world);
    window.run("$R; $R jobs").shows("Examples:").shows("…\nsound after 0");
}

#[test]
#[ignore = "needs tmux"]
fn register_asks_for_the_key_without_showing_it() {
    const KEY: &str = "sk-typed-at-the-prompt";
    let world = World::scripted([]);
    let window = Window::open(&world);
    window.run("env -u DEEPSEEK_API_KEY -u DEEPSEEK_BASE_URL $R register --project");
    window.shows("(hidden; Enter skips)").hides_typing();

    window.keys(&[KEY, "Enter"]).shows("Saved your API key").is_sound_after(0);

    assert!(!window.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).contains(KEY));
    assert_has(world.read("../home/.config/reasonix-mcp-server/config.toml"), KEY);
}

#[test]
#[ignore = "needs tmux"]
fn register_asks_once_whether_to_share_the_conversation() {
    let world = World::scripted([]);
    let window = Window::open(&world);

    window.run("$R register --client codex").shows("Share the conversation?");
    window.keys(&["Enter"]).is_sound_after(0);
    window.run("clear; $R register --client codex").shows("already registered").is_sound_after(0);

    let config = world.read(world.home().join(".config/reasonix-mcp-server/config.toml"));
    assert_has(config, "share_conversation = false");
}

#[test]
#[ignore = "needs tmux"]
fn login_asks_for_the_key_without_showing_it() {
    const KEY: &str = "sk-typed-at-the-prompt";
    let world = World::new(MockModel::scripted([]).requiring_key(KEY));
    let window = Window::open(&world);
    window.run("env -u DEEPSEEK_API_KEY $R login").shows("platform.deepseek.com").hides_typing();

    window.keys(&[KEY, "Enter"]).shows("accepts the key").is_sound_after(0);

    assert!(!window.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).contains(KEY));
}

#[test]
#[ignore = "needs tmux"]
fn a_batch_has_a_live_line_for_each_task_and_so_has_watch() {
    let gate = Gate::new();
    let world = World::new(plans::model(&gate));
    world.write("../plan.toml", plans::PLAN);
    let (window, has_row) = (Window::open(&world), |pattern| regex::Regex::new(pattern).unwrap());
    let shows_row = |pattern| wait_until(pattern, || has_row(pattern).is_match(&window.screen()));

    window.run("$R batch ../plan.toml");
    shows_row(r" 1  running +Fix add.*Thinking\n 2  waiting +Choose a licence +After task 1\n");
    gate.open();
    window.is_sound_after(1);
    assert!(!window.screen().contains("After task"));

    window.run("clear; $R watch");
    shows_row(r"1\. Fix add.* landed.*\n.*2\. Choose.* left out.*\n.*3\. Write.* not started");
    window.keys(&["j", "j", "j", "u"]).shows("This task has not started");
    window.keys(&["k", "k", "k", "u", "y"]);
    shows_row(r"3 tasks.* undone.*\n.*1\. Fix add.* undone");
    window.keys(&["q"]).is_sound_after(0);
}
