//! Splits a change into parts that one reviewer can hold.

use reasonix_control::Settings;
use reasonix_jobs::Tier;

/// The most diff that is reviewed, in bytes.
pub const MAX_DIFF_BYTES: usize = 2_000_000;

/// Far less than a context holds: a reviewer misses more in a longer diff.
const MAX_PART_BYTES: usize = 150_000;
const MIN_PART_BYTES: usize = 4000;

/// Packs the diffs of files, as `(path, diff)`, into parts. Nothing is left out.
pub fn split(files: &[(String, String)], settings: &Settings) -> Vec<String> {
    // A token is about 3 bytes, so a diff with as many bytes as the context has tokens fills a
    // third of it. The rest is for the files that the reviewer reads.
    let context = settings.context_of(Tier::Pro).and_then(|tokens| usize::try_from(tokens).ok());
    pack(files, context.unwrap_or(MAX_PART_BYTES).clamp(MIN_PART_BYTES, MAX_PART_BYTES))
}

fn pack(files: &[(String, String)], size: usize) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in files.iter().flat_map(|(path, diff)| pieces(path, diff, size)) {
        match parts.last_mut() {
            Some(part) if part.len() + piece.len() <= size => part.push_str(&piece),
            _ => parts.push(piece),
        }
    }
    parts
}

/// One file's diff, cut between hunks if it can be, else between lines, else within one.
fn pieces(path: &str, diff: &str, size: usize) -> Vec<String> {
    let mut pieces = Vec::new();
    let mut rest = diff;
    let mut title = String::new();
    while rest.len() > size {
        let window = &rest[..rest.floor_char_boundary(size)];
        let break_at = |mark| window.rfind(mark).map(|at| at + 1).filter(|end| *end > size / 2);
        let end = break_at("\n@@").or_else(|| break_at("\n")).unwrap_or(window.len());
        let line_end = if rest[..end].ends_with('\n') { "" } else { "\n" };
        pieces.push(format!("{title}{}{line_end}", &rest[..end]));
        title = format!("The diff of {path} goes on:\n");
        rest = &rest[end..];
    }
    pieces.push(format!("{title}{rest}"));
    pieces
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_line_is_in_exactly_one_part() {
        let diff = |name: &str, lines| (0..lines).map(|n| format!("+{name} {n}\n")).collect();
        let files =
            [("a", 3), ("b", 500), ("c", 3)].map(|(name, lines)| (name.into(), diff(name, lines)));
        let parts = super::pack(&files, 1000);
        assert!(parts.len() > 3 && parts.iter().all(|part| part.len() < 1100));
        let joined = parts.concat().replace("The diff of b goes on:\n", "");
        assert_eq!(joined, files.map(|(_, diff): (String, String)| diff).concat());
    }
}
