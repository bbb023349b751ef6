//! The worker gets the guidelines that the host gets.

use super::*;

#[test]
fn imports_and_rules_are_sent_from_inside_the_project() {
    let world = World::scripted([read("web/app.tsx"), done()]);
    world.write(world.home().join("mine.md"), "UNSENT").write("web/app.tsx", "");
    for (path, text) in [
        (
            "AGENTS.md",
            "See @docs/style.md, and `@quoted.md`.\n```\n@quoted.md\n```\n@../home/mine.md @~/mine.md @.env",
        ),
        ("docs/style.md", "SENT-1 @deeper.md @../AGENTS.md"),
        ("docs/deeper.md", "SENT-2"),
        (".claude/CLAUDE.md", "SENT-3"),
        (".claude/rules/all/always.md", "SENT-4"),
        (
            ".claude/rules/web.md",
            "\u{feff}---\r\npaths:\r\n  - \"web/**/*.{ts,tsx}\"\r\n---\r\nLATER",
        ),
        (".claude/rules/go.md", "---\npaths: [\"*.go\", cmd/**]\n---\nUNSENT"),
        ("quoted.md", "UNSENT"),
        (".env", "TOKEN=UNSENT9Xw2Lr7Qm4Zt8Vb3"),
    ] {
        world.write(path, text);
    }

    world.job(json!({}));

    let requests = world.model.requests();
    for number in 1..=4 {
        assert_eq!(requests[1].prompt().matches(&format!("SENT-{number}")).count(), 1);
        assert!(requests[0].mentions(&format!("SENT-{number}")));
    }
    assert!(!requests[0].mentions("LATER") && requests[1].mentions("LATER"));
    assert!(!requests[1].mentions("UNSENT"), "{}", requests[1].prompt());
}

#[test]
fn claude_codes_own_files_come_beside_agents_md_when_it_is_the_host() {
    let world = World::scripted([done(), done()]);
    world.write("AGENTS.md", "FOR-ALL").write("CLAUDE.md", "@AGENTS.md For Claude");
    world.write("CLAUDE.local.md", "For me");
    let counts = || {
        ["FOR-ALL", "For Claude", "For me"]
            .map(|it| world.model.last_request().prompt().matches(it).count())
    };

    world.job(json!({}));
    assert_eq!(counts(), [1, 0, 0]);
    claude_delegates(&world, &mut Log::claude(&world, "s"), "toolu_1", json!({"verify": ""}));
    assert_eq!(counts(), [1, 1, 1]);
}
