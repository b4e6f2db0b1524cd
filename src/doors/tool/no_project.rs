//! The personal store as an agent sees it that runs outside any project: at `/memories/@user`, with
//! nothing around it. A note about some folder must not follow the user into every project.

use memmount::Reply;

use super::request::Command;
use super::{Refusal, Tool, answer, tidy, view};
use crate::protocol::{Answer, BriefOptions};
use crate::recall;
use crate::store::{MemPath, Tree};
use crate::workspace::personal::{self, NO_PROJECT};

impl Tool {
    /// None if the command runs on this store as it would for a project.
    pub(super) fn answer_without_project(
        &self,
        command: &mut Command<'_>,
    ) -> Option<Result<Reply, Refusal>> {
        let nothing = Tree::new(self.store.tree().head(), []);
        let personal = || {
            let mut items = self.store.accesses.list(&self.store.tree(), &MemPath::root());
            items.turn_outward();
            Some(Ok(items))
        };
        let is_edit = matches!(command, Command::Edit(_));
        Some(match command {
            Command::View { target, .. } if target.path.is_root() => {
                Ok(answer(view::listing(&nothing, target, personal()), None))
            }
            Command::Search { within, .. } if within.path.is_root() => return None,
            Command::Pins => Ok(view::pins(&nothing, personal())),
            Command::Tidy => {
                self.recall.findings(None).map_err(Refusal::from).map(|mut findings| {
                    findings.turn_outward();
                    tidy::reply(&findings)
                })
            }
            Command::Brief { budget } => {
                let brief = recall::brief::without_project(&BriefOptions::within(*budget));
                Ok(answer(brief.unwrap_or_default(), None))
            }
            Command::View { .. }
            | Command::Search { .. }
            | Command::Similar { .. }
            | Command::Edit(_) => {
                let outside = command.targets().find(|target| !target.path.is_personal())?;
                let message =
                    format!("Error: {outside} is not below {}. {NO_PROJECT}", personal::top());
                Err(if is_edit {
                    Refusal::new("no project", message)
                } else {
                    Refusal::no_such_path(outside)
                })
            }
        })
    }
}
