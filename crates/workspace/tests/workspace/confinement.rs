use reasonix_workspace::{Alias, Error, Query, Scope, Workspace, WriteScope};

use crate::fixture::{Fixture, assert_refused, edit, never, read, saved};

fn sets(sets: &[&[&str]]) -> Vec<Vec<String>> {
    sets.iter().map(|set| set.iter().map(|&glob| glob.into()).collect()).collect()
}

#[test]
fn writes_stay_inside_the_root() {
    let fixture = Fixture::new(&[("../outside", "kept"), ("../project2/a", "kept")]);
    let workspace = fixture.open();
    let absolute = fixture.root.with_file_name("outside");
    for path in ["../outside", "a/../../outside", "../project2/a", absolute.to_str().unwrap()] {
        assert_refused!(workspace.write(path, "x", None, &mut never), Error::Outside(_));
        assert_refused!(workspace.delete_file(path, &mut never), Error::Outside(_));
        assert_eq!(read(&workspace, path).unwrap(), "kept");
    }
    workspace.write(fixture.root.join("in").to_str().unwrap(), "x", None, &mut saved).unwrap();
    assert_eq!(fixture.text("in"), "x");
}

#[test]
fn the_root_and_protected_names_are_never_changed() {
    let fixture = Fixture::new(&[
        (".git/config", ""),
        ("vendor/lib/.git", ""),
        ("settings/mcp.json", ""),
        (".vscode/mcp.json", ""),
    ]);
    let workspace = fixture.open();
    for path in ["", ".", "vendor/.."] {
        assert_refused!(workspace.delete_directory(path, true, &mut never), Error::Root);
    }
    for path in [".git", "vendor", ".vscode"] {
        assert_refused!(
            workspace.delete_directory(path, true, &mut never),
            Error::Protected { .. }
        );
        assert_refused!(workspace.rename(path, "moved", &mut never), Error::Protected { .. });
    }
    for path in [".GIT/config", "a/.Claude/x", ".git./x", ".g\u{200c}it/x", "a/.vscode/MCP.json"] {
        assert_refused!(workspace.write(path, "x", None, &mut never), Error::Protected { .. });
    }
    assert_refused!(workspace.copy("settings", "a/.vscode", &mut never), Error::Protected { .. });
    for path in [".gitignore", ".github/ci.yml", ".vscode/settings.json"] {
        workspace.write(path, "x", None, &mut saved).unwrap();
    }
}

#[test]
fn a_root_below_a_protected_name_is_usable() {
    let fixture = Fixture::new(&[(".claude/worktrees/a/f", "1")]);
    let workspace = Workspace::open(Scope {
        root: fixture.root.join(".claude/worktrees/a"),
        ..fixture.scope()
    })
    .unwrap();
    workspace.edit(&[edit("f", "1", "2")], &mut saved).unwrap();
    assert_eq!(fixture.text(".claude/worktrees/a/f"), "2");
}

#[cfg(unix)]
#[test]
fn links_lead_neither_out_nor_into_protected_places() {
    let fixture = Fixture::new(&[
        ("../outside", "kept"),
        (".git/config", ""),
        ("shared/claude/settings", ""),
    ]);
    let links = [
        ("out", "../outside"),
        ("up", ".."),
        ("broken", "../new"),
        ("git", ".git"),
        (".claude", "shared/claude"),
        ("loop", "loop"),
    ];
    links.iter().for_each(|(path, target)| fixture.link(path, target));
    let workspace = fixture.open();
    for path in ["out", "up/new", "broken"] {
        assert_refused!(workspace.write(path, "x", None, &mut never), Error::Outside(_));
    }
    for path in ["git/config", ".claude/settings", "shared/claude/settings"] {
        assert_refused!(workspace.write(path, "x", None, &mut never), Error::Protected { .. });
    }
    assert_refused!(workspace.write("loop", "x", None, &mut never), Error::Io { .. });
    assert_refused!(workspace.delete_directory("up", true, &mut never), Error::NotDirectory(_));
    workspace.delete_file("out", &mut saved).unwrap();
    assert_eq!(fixture.text("../outside"), "kept");
}

#[cfg(unix)]
#[test]
fn a_protected_link_that_leads_elsewhere_blocks_nothing_else() {
    let fixture = Fixture::new(&[]);
    fixture.link(".claude", ".");
    fixture.open().write("a", "x", None, &mut saved).unwrap();
    assert_refused!(
        fixture.open().write(".claude/a", "y", None, &mut never),
        Error::Protected { .. }
    );
}

#[test]
fn a_read_only_job_changes_nothing() {
    let fixture = Fixture::new(&[("d/f", "1")]);
    let workspace = Workspace::open(Scope { read_only: true, ..fixture.scope() }).unwrap();
    assert_refused!(workspace.write("g", "x", None, &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.edit(&[edit("d/f", "1", "2")], &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.create_directory("e", &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.rename("d", "e", &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.copy("d", "e", &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.delete_file("d/f", &mut never), Error::ReadOnlyJob(_));
    assert_refused!(workspace.delete_directory("d", true, &mut never), Error::ReadOnlyJob(_));
}

#[test]
fn write_globs_narrow_each_other() {
    let scope = WriteScope::new(&sets(&[
        &["./src", "docs/", "app/[id]/*.tsx", "*.toml", "./*.md", "lib/*"],
        &[],
        &["**/*.{py,md,tsx,toml}"],
    ]))
    .unwrap();
    for path in [
        "src/a.py",
        "./src/b/c.py",
        "docs/a.md",
        "app/[id]/page.tsx",
        "a.toml",
        "sub/a.toml",
        "a.md",
        "lib/a/b.py",
    ] {
        assert!(scope.allows(path), "{path}");
    }
    for path in ["src/a.rs", "src2/a.py", "a/src/a.py", "src/../a.py", "sub/a.md"] {
        assert!(!scope.allows(path), "{path}");
    }
    for glob in ["../a", "/etc/*", "a{", "!a", " "] {
        assert_refused!(WriteScope::new(&sets(&[&[glob]])), Error::Pattern { .. });
    }
}

#[test]
fn write_globs_hold_for_every_file_of_a_tree() {
    let fixture = Fixture::new(&[("src/a.py", ""), ("src/b.txt", "")]);
    let workspace =
        Workspace::open(Scope { write: sets(&[&["src/**/*.py"]]), ..fixture.scope() }).unwrap();
    assert_refused!(workspace.delete_directory("src", true, &mut never), Error::OutOfScope { .. });
    assert_refused!(workspace.rename("src/a.py", "a.py", &mut never), Error::OutOfScope { .. });
    assert_refused!(
        workspace.rename("src/b.txt", "src/b.py", &mut never),
        Error::OutOfScope { .. }
    );
    workspace.write("src/new/c.py", "", None, &mut saved).unwrap();
    assert_eq!(workspace.delete_directory("src/new", true, &mut saved).unwrap(), 1);
}

#[test]
fn secrets_are_not_read_listed_searched_or_copied() {
    let fixture = Fixture::new(&[
        ("../state/key", "token"),
        ("../state/spill/log", "token"),
        ("conf/key", "token"),
        ("conf/a", "token"),
    ]);
    let at = |path| fixture.root.join(path);
    let scope = Scope {
        secret: vec![at("../state"), at("conf/key")],
        readable: vec![at("../state/spill")],
        ..fixture.scope()
    };
    let workspace = Workspace::open(scope).unwrap();
    assert_refused!(read(&workspace, "../state/key"), Error::Secret(_));
    assert_refused!(read(&workspace, "../state/spill/../key"), Error::Secret(_));
    assert_refused!(workspace.list("../state", 9), Error::Secret(_));
    assert_refused!(workspace.copy("conf", "copy", &mut never), Error::Secret(_));
    assert_refused!(workspace.rename("conf", "moved", &mut never), Error::Secret(_));
    assert_eq!(read(&workspace, "../state/spill/log").unwrap(), "token");
    assert_eq!(workspace.list("conf", 9).unwrap().entries.unwrap().len(), 1);
    let hits = workspace
        .search(&Query { pattern: "token".into(), path: "..".into(), limit: 9, ..Query::default() })
        .unwrap();
    assert_eq!(hits.files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), ["conf/a"]);
    #[cfg(unix)]
    {
        fixture.link("innocent", "../state/key");
        assert_refused!(read(&workspace, "innocent"), Error::Secret(_));
        assert_refused!(workspace.info("innocent"), Error::Secret(_));
        assert_refused!(read(&workspace, "/dev/null"), Error::Secret(_));
    }
}

#[test]
fn an_isolated_job_sees_its_copy_at_the_projects_path() {
    let fixture = Fixture::new(&[
        ("f", "real"),
        ("node_modules/m", "module"),
        ("../state/copy/f", "copy"),
        ("../state/copy/sub/g", ""),
    ]);
    let state = fixture.root.with_file_name("state");
    let alias = Alias {
        project: fixture.root.clone(),
        copy: state.join("copy"),
        shared: vec!["node_modules".into()],
    };
    let scope = Scope {
        root: state.join("copy"),
        secret: vec![state.clone()],
        alias: Some(alias),
        ..fixture.scope()
    };
    let workspace = Workspace::open(scope.clone()).unwrap();
    let absolute = fixture.root.join("f");
    let mut announced = Vec::new();
    let mut record = |paths: &[_]| {
        announced.extend_from_slice(paths);
        Ok(())
    };
    let written =
        workspace.edit(&[edit(absolute.to_str().unwrap(), "copy", "new")], &mut record).unwrap();
    assert_eq!((written[0].path.as_str(), announced), ("f", vec![state.join("copy/f")]));
    assert_eq!([fixture.text("f"), fixture.text("../state/copy/f")], ["real", "new"]);
    assert_eq!(read(&workspace, "node_modules/m").unwrap(), "module");
    assert_refused!(workspace.write("node_modules/m", "x", None, &mut never), Error::Shared(_));

    let below = Workspace::open(Scope { root: state.join("copy/sub"), ..scope }).unwrap();
    assert_eq!(read(&below, "../f").unwrap(), "new");
    assert!(below.name("../f").unwrap().ends_with("project/f"));
}

#[test]
fn from_a_subdirectory_the_whole_project_is_in_reach() {
    let fixture = Fixture::new(&[("a.py", "1"), ("src/lib/b.py", "1"), (".git/config", "")]);
    let below = |scope| Workspace::open(scope).unwrap().working_in("src/lib".as_ref()).unwrap();
    let workspace = below(fixture.scope());
    let written =
        workspace.edit(&[edit("../../a.py", "1", "2"), edit("b.py", "1", "2")], &mut saved);
    let paths: Vec<_> = written.unwrap().into_iter().map(|file| file.path).collect();
    assert_eq!(paths, ["../../a.py", "b.py"]);
    assert_refused!(workspace.write("../../../x", "x", None, &mut never), Error::Outside(_));
    assert_refused!(
        workspace.write("../../.git/x", "x", None, &mut never),
        Error::Protected { .. }
    );
    assert_refused!(workspace.delete_directory("..", true, &mut never), Error::Root);

    let narrow = below(Scope { write: sets(&[&["*.py"]]), ..fixture.scope() });
    narrow.edit(&[edit("b.py", "2", "3")], &mut saved).unwrap();
    assert_refused!(
        narrow.edit(&[edit("../../a.py", "2", "3")], &mut never),
        Error::OutOfScope { .. }
    );
}

#[cfg(unix)]
#[test]
fn what_is_hidden_stays_hidden_from_every_tool_through_links_and_in_a_copy() {
    for is_isolated in [false, true] {
        let fixture = Fixture::new(&[]);
        for top in [".", "../copy"] {
            for path in ["web/.env", "web/open", "keys/a.pem", "store/a.key", "local.conf"] {
                fixture.put(&format!("{top}/{path}"), "token");
            }
            for (link, target) in
                [("plain", "web/.env"), ("conf", "store"), ("app.conf", "local.conf")]
            {
                fixture.link(&format!("{top}/{link}"), target);
            }
        }
        let mut scope = fixture.scope();
        if is_isolated {
            scope.root = fixture.root.with_file_name("copy");
            let (project, copy) = (fixture.root.clone(), scope.root.clone());
            scope.alias = Some(Alias { project, copy, shared: Vec::new() });
        }
        let keys = format!("{}/keys/**", fixture.root.display());
        let hide = [".env", &keys, "conf/*.key", "./app.conf"].into_iter().collect();
        let workspace = Workspace::open(scope).unwrap().hiding(&hide).unwrap();

        for path in ["web/.ENV", "plain", "keys/a.pem", "conf/a.key", "store/a.key", "local.conf"] {
            assert_refused!(read(&workspace, path), Error::Secret(_));
            assert_refused!(workspace.copy(path, "out", &mut never), Error::Secret(_));
            assert_refused!(workspace.write(path, "x", None, &mut never), Error::Secret(_));
        }
        assert_refused!(workspace.copy("web", "out", &mut never), Error::Secret(_));
        assert_refused!(workspace.rename("web", "out", &mut never), Error::Secret(_));
        assert_refused!(workspace.rename("web/.env", "out", &mut never), Error::Secret(_));
        assert_eq!(workspace.list("web", 9).unwrap().entries.unwrap().len(), 1);
        assert_eq!(workspace.find_glob(".", "*/*", 9).unwrap().paths, ["web/open"]);
        let query =
            Query { pattern: "token".into(), path: ".".into(), limit: 9, ..Query::default() };
        assert_eq!(workspace.search(&query).unwrap().total_files, 1);
    }
}
