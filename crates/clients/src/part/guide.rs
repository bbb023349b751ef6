//! The skills and the subagent: whole files that teach a host to delegate.

use crate::receipt::Receipt;

/// Names a skill that only the Node server's subagent had.
const LEGACY_SUBAGENT_MARK: &str = "reasonix-task-forwarder";

/// The texts to install. The caller supplies them, since their source is the plugin's folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guides {
    /// `SKILL.md`.
    pub skill: &'static str,
    /// The `SKILL.md` that makes `/reasonix-run` a command.
    pub run_skill: &'static str,
    /// `reasonix-rescue.md`.
    pub subagent: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) enum Guide {
    Skill,
    RunSkill,
    Subagent,
}

impl Guide {
    /// Its place under a client's folder, which is the same as in the plugin.
    pub(crate) fn path(self) -> &'static str {
        match self {
            Self::Skill => "skills/reasonix/SKILL.md",
            Self::RunSkill => "skills/reasonix-run/SKILL.md",
            Self::Subagent => "agents/reasonix-rescue.md",
        }
    }

    pub(crate) fn text(self, guides: &Guides) -> String {
        let text = match self {
            Self::Skill => guides.skill,
            Self::RunSkill => guides.run_skill,
            Self::Subagent => guides.subagent,
        };
        text.replace("\r\n", "\n")
    }

    /// Whether this is a text that some release wrote, with none of the user's changes.
    pub(crate) fn is_ours(self, text: &str, guides: &Guides, receipt: &Receipt) -> bool {
        let text = text.replace("\r\n", "\n");
        text == self.text(guides)
            || receipt.written.contains(&text)
            || text.contains(LEGACY_SUBAGENT_MARK)
    }
}
