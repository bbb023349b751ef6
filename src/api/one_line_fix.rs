//! Keeps the reply to a proven fix of one line small, since a host reads many and acts on none.

use reasonix_changes::ChangeLine;
use reasonix_evidence::Proof;

use super::JobResult;

const MAX_FIX_REPLY_BYTES: usize = 1500;

impl JobResult {
    /// The diff's context gives way first, and then the ids of fixed tests. A reply that is too long
    /// even so, as with a long report, stays whole. `diff_with` takes the lines of context.
    pub(crate) fn fit_one_line_fix(&mut self, diff_with: impl FnOnce(usize) -> Option<String>) {
        if !self.is_proven_one_line_fix() || self.fits() {
            return;
        }
        let Some(tight) = diff_with(1) else { return };
        let whole = (std::mem::replace(&mut self.diff, tight), self.evidence.clone());
        while !self.fits() {
            if !self.evidence.list_one_less() {
                (self.diff, self.evidence) = whole;
                return;
            }
        }
    }

    fn is_proven_one_line_fix(&self) -> bool {
        let changes = self.record.ending().map(|ending| &ending.changes[..]);
        self.evidence.proof == Some(Proof::Proven)
            && matches!(changes, Some([ChangeLine { added: ..=1, removed: ..=1, .. }]))
    }

    fn fits(&self) -> bool {
        serde_json::to_vec(self).is_ok_and(|json| json.len() <= MAX_FIX_REPLY_BYTES)
    }
}
