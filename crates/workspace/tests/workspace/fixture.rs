use std::path::PathBuf;
use std::{fs, io};

use reasonix_workspace::{Edit, Error, Result, Scope, Workspace, Written};

/// A scratch directory with a project in `project/`.
pub(crate) struct Fixture {
    _directory: tempfile::TempDir,
    pub(crate) root: PathBuf,
}

impl Fixture {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(directory.path()).unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let fixture = Self { _directory: directory, root };
        files.iter().for_each(|(path, text)| fixture.put(path, text));
        fixture
    }

    pub(crate) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[cfg(unix)]
    pub(crate) fn link(&self, path: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.root.join(path)).unwrap();
    }

    pub(crate) fn text(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub(crate) fn names(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.root.join(path)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn scope(&self) -> Scope {
        let protected =
            [".git", ".reasonix", ".claude", ".vscode/mcp.json"].map(String::from).into();
        Scope { root: self.root.clone(), protected, ..Scope::default() }
    }

    pub(crate) fn open(&self) -> Workspace {
        Workspace::open(self.scope()).unwrap()
    }
}

pub(crate) fn saved(_: &[PathBuf]) -> io::Result<()> {
    Ok(())
}

pub(crate) fn never(paths: &[PathBuf]) -> io::Result<()> {
    panic!("a refused operation announced {paths:?}")
}

pub(crate) fn edit(path: &str, search: &str, replace: &str) -> Edit {
    Edit { path: path.into(), search: search.into(), replace: replace.into(), replace_all: false }
}

/// The bytes of a file after an edit. A refused edit must leave them as they were.
pub(crate) fn edited(bytes: impl AsRef<[u8]>, search: &str, replace: &str) -> Result<Vec<u8>> {
    changed(bytes.as_ref(), |workspace| {
        Ok(workspace.edit(&[edit("f", search, replace)], &mut saved)?.remove(0))
    })
}

pub(crate) fn rewritten(bytes: impl AsRef<[u8]>, content: &str) -> Result<Vec<u8>> {
    changed(bytes.as_ref(), |workspace| workspace.write("f", content, None, &mut saved))
}

fn changed(bytes: &[u8], change: impl Fn(&Workspace) -> Result<Written>) -> Result<Vec<u8>> {
    let fixture = Fixture::new(&[]);
    fixture.put("f", bytes);
    let result = change(&fixture.open());
    let now = fs::read(fixture.root.join("f")).unwrap();
    assert_eq!(fixture.names("."), ["f"]);
    assert!(result.is_ok() || now == bytes);
    result.map(|_| now)
}

pub(crate) fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// The text of a file, through the streaming reader.
pub(crate) fn read(workspace: &Workspace, path: &str) -> std::result::Result<String, Error> {
    let mut lines = Vec::new();
    workspace.open_text(path)?.scan(0..usize::MAX, |line| {
        lines.push(line.text.to_owned());
        std::ops::ControlFlow::Continue(())
    })?;
    Ok(lines.join("\n"))
}

macro_rules! assert_refused {
    ($result:expr, $pattern:pat) => {{
        let result = $result;
        assert!(matches!(result, Err($pattern)), "{result:?}");
    }};
}
pub(crate) use assert_refused;
