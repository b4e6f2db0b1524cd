//! Telling one clone how to merge a file.

use std::fs::{self, File};
use std::io::Write;

use super::file::{TrackedFile, lines};

impl TrackedFile {
    /// Has this clone merge the file with a shell command, unless its user has chosen another way.
    /// `for_bases` merges several merge bases into one. Nothing that gets committed changes.
    pub fn set_merge_driver(
        &self,
        driver: &str,
        shell: &str,
        for_bases: &str,
    ) -> anyhow::Result<()> {
        let answer = self.run(&["check-attr", "-z", "merge", "--", &self.name], &[])?;
        let chosen = answer.split(|byte| *byte == 0).nth(2).unwrap_or_default();
        if chosen != b"unspecified" && chosen != driver.as_bytes() {
            return Ok(());
        }
        let set = self.ask(&["config", "--local", "--list"]).unwrap_or_default();
        let inner = format!("{driver}-bases");
        for (key, value) in [
            (format!("merge.{inner}.driver"), for_bases),
            (format!("merge.{driver}.driver"), shell),
            (format!("merge.{driver}.recursive"), &inner),
        ] {
            if !set.contains(&format!("{key}={value}")) {
                self.run(&["config", "--local", &key, value], &[])?;
            }
        }
        if chosen == b"unspecified" {
            let args = ["rev-parse", "--git-path", "info/attributes", "--show-prefix"];
            let mut answers = lines(&self.run(&args, &[])?).into_iter();
            let list = self.folder.join(answers.next().unwrap_or_default());
            let path = format!("/{}{}", answers.next().unwrap_or_default(), self.name);
            // A pattern ends at a space, and `?` stands for any one character.
            let pattern = path.replace([' ', '\t', '\\', '*', '[', '"'], "?");
            fs::create_dir_all(list.with_file_name(""))?;
            let mut list = File::options().append(true).create(true).open(list)?;
            write!(list, "\n{pattern} merge={driver}\n")?;
        }
        Ok(())
    }
}
