//! How changes are shown.

use std::path::Path;

use crate::fixture::{Project, replace};

#[test]
fn a_diff_is_compact_and_seen_from_a_subdirectory() {
    let project = Project::plain("mkdir -p src/deep docs; seq 2 | tee src/a.py docs/b top");
    let job = project.job("job");
    job.command(&format!("{}; rm docs/b; chmod 600 top", replace("src/a.py", "2", "two")));
    assert_eq!(
        job.net().lines(Path::new("src")),
        ["D ../docs/b -2", "M a.py +1 -1", "M ../top (mode 644 to 600)"]
    );
    let diff = job.net().diff(Path::new("src")).unwrap();
    assert!(
        diff.contains(
            "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n 1\n-2\n+two\n"
        ),
        "{diff}"
    );
    assert!(diff.ends_with("Mode of ../top changed from 0644 to 0600\n"), "{diff}");
}

#[test]
fn git_applies_the_diff() {
    let project = Project::committed(
        r"seq 30 | tee a gone run 'two words' 文档 becomes-link; printf 'a\r\nb' > crlf; ln -s a link; : > empty; seq 3 > emptied",
    );
    let job = project.job("job");
    job.command(&format!(
        r#"{}; {}; rm gone empty becomes-link link; chmod +x run; printf 'a\r\nB\r\n' > crlf; ln -s run link; ln -s a becomes-link
           echo x | tee -a 'two words' 文档 'q"uote'; : > blank; : > emptied"#,
        replace("a", "2", "two"),
        replace("a", "25", "x")
    ));
    let after = project.picture();
    std::fs::write(project.root.join("../patch"), job.net().diff(Path::new("")).unwrap()).unwrap();
    job.undo();
    project.sh("git apply ../patch");
    assert_eq!(project.picture(), after);
}

#[test]
fn git_applies_the_diff_of_any_two_texts() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut fill = |dir: &Path| {
        for name in 0..300 {
            let text: String =
                (0..random.usize(..30)).map(|_| format!("{}\n", random.u8(..3))).collect();
            std::fs::write(dir.join(name.to_string()), text).unwrap();
        }
    };
    let project = Project::committed("");
    fill(&project.root);
    let job = project.job("job");
    fill(&job.begin_command());
    job.tracker.after_step().unwrap();
    std::fs::write(project.root.join("../patch"), job.net().diff(Path::new("")).unwrap()).unwrap();
    let after = project.picture();
    project.sh("git apply -R ../patch; git apply ../patch");
    assert!(project.picture() == after);
}

#[test]
fn other_encodings_are_text_and_binary_data_is_noted() {
    let gbk = r"# \326\320\316\304\327\242\312\315\243\254\325\342\312\307\262\342\312\324\n";
    let write = |n: u8| {
        format!(
            r"printf '{gbk}x={n}\n' > gbk; printf '\377\376x\0=\000{n}\0\n\0' > wide; printf '\0\1\2{n}' > bin"
        )
    };
    let project = Project::plain(&write(8));
    let job = project.job("job");
    job.command(&write(9));
    assert_eq!(job.lines(), ["M bin (binary)", "M gbk +1 -1", "M wide +1 -1"]);
    let diff = job.net().diff(Path::new("")).unwrap();
    assert!(
        diff.contains("Binary files a/bin and b/bin differ") && diff.contains(" # 中文注释"),
        "{diff}"
    );
    assert_eq!(diff.matches("-x=8\n+x=9\n").count(), 2, "{diff}");
    let pending = job.net().pending(10_000).unwrap();
    assert_eq!(
        (pending.files.len(), pending.skipped, pending.truncated),
        (2, vec!["bin".to_owned()], false)
    );
    assert!(job.net().pending(10).unwrap().truncated);
}

#[test]
fn a_diff_reads_a_file_in_the_encoding_that_the_file_tools_do() {
    let cases: [(&[u8], &[u8], &str); 5] = [
        (b"# \xd6\xd0\n", b"# \xb4\xed\n", "-# 中\n+# 错\n"),
        (b"a\0=\0\x2d\x4e\x2d\x4e\n\0", b"a\0=\0\x87\x65\x87\x65\n\0", "-a=中中\n+a=文文\n"),
        (b"# coding: koi8-r\n\xc1\n", b"# coding: koi8-r\n\xc2\n", "-а\n+б\n"),
        (b"\xff\n\xe4\xb8\xad\n", b"\xff\n\xe6\x96\x87\n", "-中\n+文\n"),
        (b"\xe4\xb8\xad\xfe\n", b"\xe4\xb8\xad\xff\n", "-中\\xfe\n+中\\xff\n"),
    ];
    for (old, new, expected) in cases {
        let project = Project::plain("");
        std::fs::write(project.root.join("a"), old).unwrap();
        let job = project.job("job");
        job.announce(&["a"]);
        std::fs::write(project.root.join("a"), new).unwrap();
        job.tracker.after_step().unwrap();
        let diff = job.net().diff(Path::new("")).unwrap();
        assert!(diff.ends_with(expected), "{diff}");
    }
}
