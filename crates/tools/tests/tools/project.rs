use crate::{Project, toolbox};

#[test]
fn the_map_is_small_and_shows_the_layout() {
    let project = Project::new(&[(".gitignore", "target\n*.log\n")]);
    for path in [
        "README.md",
        "a.log",
        ".git/HEAD",
        "target/x",
        "node_modules/m/x",
        "src/lib/core.py",
        "tests/test a.py",
    ] {
        project.put(path, "");
    }
    (0..1_001).for_each(|n| project.put(&format!("data/{n}"), ""));
    (0..100).for_each(|n| project.put(&format!("docs/page_{n:02}.md"), ""));
    insta::assert_snapshot!(project.tools.project_map());
    (0..400).for_each(|n| project.put(&format!("package_{}/module_{n}.py", n % 40), ""));
    assert!(project.tools.project_map().len() < 1_600);
}

#[test]
fn guidelines_come_from_the_nearest_file_inside_the_project() {
    let outer = Project::new(&[("AGENTS.md", "outside"), ("p/sub/f", "")]);
    let root = outer.directory.path().join("p");
    let found = || toolbox(&root.join("sub")).guidelines(&root);
    assert_eq!(found(), None);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../../AGENTS.md", root.join("sub/AGENTS.md")).unwrap();
        assert_eq!(found(), None);
    }
    outer.put("p/CLAUDE.md", "claude");
    assert_eq!(found(), Some(("../CLAUDE.md".into(), "claude".into())));
    outer.put("p/AGENTS.md", &"rule\n".repeat(10_000));
    let (name, text) = found().unwrap();
    assert!(name == "../AGENTS.md" && text.len() < 17_000 && text.ends_with("from line 3201.]"));
}
