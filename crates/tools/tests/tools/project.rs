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
    insta::assert_snapshot!(project.tools.project_map(1_500));
    (0..400).for_each(|n| project.put(&format!("package_{}/module_{n}.py", n % 40), ""));
    assert!(project.tools.project_map(1_500).len() < 1_600);
}

#[test]
fn source_is_mapped_before_examples_and_dotfiles() {
    let project = Project::new(&[("src/app/core/engine.py", ""), ("tests/test_engine.py", "")]);
    for n in 0..60 {
        project.put(&format!("examples/example_{n}/main.py"), "");
        project.put(&format!(".github/actions/action_{n}/action.yml"), "");
    }
    for max_bytes in [300, 1_500] {
        let map = project.tools.project_map(max_bytes);
        let rows: Vec<_> = map.lines().take(5).collect();
        assert_eq!(rows[0], "./: src/ tests/ examples/ .github/");
        assert_eq!(rows[3..], ["src/app/core/: engine.py", "tests/: test_engine.py"], "{map}");
    }
}

#[test]
fn guidelines_come_only_from_inside_the_project() {
    let outer = Project::new(&[("AGENTS.md", "outside"), ("p/node_modules/m/AGENTS.md", "theirs")]);
    let root = outer.directory.path().join("p");
    let found = || toolbox(&root).guidelines(&["sub/f", "../f", "node_modules/m/f"]);
    assert_eq!(found(), "");
    outer.put("p/sub/f", "");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../../AGENTS.md", root.join("sub/AGENTS.md")).unwrap();
        assert_eq!(found(), "");
    }
    outer.put("p/CLAUDE.md", "claude");
    assert_eq!(found(), "# The project's guidelines (CLAUDE.md)\n\nclaude\n\n");
    outer.put("p/AGENTS.md", &"rule\n".repeat(10_000));
    let text = found();
    assert!(
        !text.contains("claude") && text.len() < 17_000 && text.ends_with("from line 3201.]\n\n")
    );
}

#[test]
fn guidelines_are_given_again_only_once_they_have_left_the_conversation() {
    let project =
        Project::new(&[("AGENTS.md", "top"), ("a/b/AGENTS.md", "deep"), ("c/AGENTS.md", "other")]);
    let first = project.tools.guidelines(&["a/b/new/f.py"]);
    assert_eq!(first.lines().filter(|line| line.len() < 9).collect::<String>(), "topdeep");
    assert_eq!(project.tools.guidelines(&["a/b/g.py"]), "");
    project.tools.reset_context([&first]);
    assert_eq!(project.tools.guidelines(&["a/b/g.py"]), "");
    project.tools.reset_context([""]);
    assert_eq!(project.tools.guidelines(&["a/b/g.py"]), first);
}
