//! Finds the processes that a test has caused, whoever their parent is by now.

use crate::Scratch;

impl Scratch {
    /// The id and the command line of each process that runs with this scratch home.
    #[cfg(target_os = "linux")]
    pub fn processes(&self) -> Vec<(u32, String)> {
        let home = format!("HOME={}\0", self.home().display());
        let describe = |entry: std::fs::DirEntry| {
            let text = |name| {
                let bytes = std::fs::read(entry.path().join(name)).ok()?;
                Some(String::from_utf8_lossy(&bytes).into_owned())
            };
            let pid = entry.file_name().to_str()?.parse().ok()?;
            text("environ").filter(|environment| environment.contains(&home))?;
            Some((pid, text("cmdline")?.replace('\0', " ").trim_end().to_owned()))
        };
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }

    /// The same. macOS hides the environment of its own programs, such as `sleep`, so those are known
    /// by their directory.
    #[cfg(target_os = "macos")]
    pub fn processes(&self) -> Vec<(u32, String)> {
        let run = |program: &str, arguments: &[&str]| {
            let output = std::process::Command::new(program).args(arguments).output().unwrap();
            assert!(!output.stdout.is_empty(), "{program} listed nothing: {output:?}");
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        let ps = |flags| -> Vec<(u32, String)> {
            let listing = run("/bin/ps", &[flags, "-o", "pid=,command="]);
            let rows = listing.lines().filter_map(|line| line.trim().split_once(' '));
            rows.map(|(pid, command)| (pid.parse().unwrap(), command.trim().into())).collect()
        };
        let home = format!("HOME={}", self.home().display());
        let with_home = ps("-axwwE").into_iter().filter(|(_, text)| text.contains(&home));
        let mut ours: Vec<u32> = with_home.map(|(pid, _)| pid).collect();
        // Each process is a line `pID`, and then one `nDIRECTORY`.
        let mut pid = 0;
        for line in run("/usr/sbin/lsof", &["-w", "-d", "cwd", "-F", "n"]).lines() {
            match line.split_at(1) {
                ("p", id) => pid = id.parse().unwrap(),
                ("n", dir) if std::path::Path::new(dir).starts_with(self.root()) => ours.push(pid),
                _ => {}
            }
        }
        ps("-axww").into_iter().filter(|(pid, _)| ours.contains(pid)).collect()
    }

    /// Fails, as a test that found no process here would pass without having looked.
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    pub fn processes(&self) -> Vec<(u32, String)> {
        panic!("processes can be listed only on Linux and macOS")
    }
}
