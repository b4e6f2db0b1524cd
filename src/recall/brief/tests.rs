use std::collections::HashMap;

use super::layout::{ROOMY, Source, brief};
use super::{DEFAULT_BUDGET, MIN_BUDGET};
use crate::protocol::{BriefOptions, Listed, Rank};
use crate::store::{Content, MemPath, Time, Trust};
use crate::workspace::personal::ADVICE;

const RANKS: [Rank; 8] = {
    use Rank::*;
    [Ordinary, Ordinary, Ordinary, ByPerson, Personal, ScopedRule, Rule, Pinned]
};

#[test]
fn no_store_takes_it_past_its_budget_or_is_left_out_silently() {
    for seed in 0..200 {
        for budget in [MIN_BUDGET, 700, ROOMY, DEFAULT_BUDGET, 1 << 20] {
            let (mut random, mut texts) = (fastrand::Rng::with_seed(seed), HashMap::new());
            let (files, ranks) = (random.usize(1..80), random.usize(1..=RANKS.len()));
            let mut memories = Vec::from_iter((0..files).map(|number| {
                let folder =
                    format!("{}/", "é".repeat(random.usize(1..40))).repeat(random.usize(..4));
                let line = "wörd\u{1b} ".repeat(random.usize(..60)) + "\n";
                let text = line.repeat(random.usize(..20)).into_bytes();
                let content = Content::of(&text);
                texts.insert(content, text);
                Listed {
                    path: MemPath::from_relative(&format!("{folder}{number}.md")).unwrap(),
                    content,
                    trust: Trust::Full,
                    rank: RANKS[random.usize(..ranks)],
                    written: Time(random.i64(..)),
                    pinner: None,
                }
            }));
            memories.sort_by(|a, b| a.order().cmp(&b.order()));
            let read = |memory: &Listed| texts.get(&memory.content).cloned();
            let source = Source { read: &read, warnings: HashMap::new() };
            let brief = brief(memories, &source, ADVICE, &BriefOptions::within(budget)).text;
            assert!(brief.len() <= budget, "{} bytes in {budget}:\n{brief}", brief.len());
            let unlisted = brief.split_once("Not listed: ").and_then(|it| it.1.split(' ').next());
            let unlisted: usize = unlisted.map_or(0, |count| count.parse().unwrap());
            assert_eq!(brief.matches(".md").count() + unlisted, files, "{brief}");
        }
    }
}
