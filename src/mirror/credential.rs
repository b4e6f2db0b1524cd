//! Spotting evident credentials, since the mirror gets committed. This is no secret scanner.

use std::sync::LazyLock;

use regex::Regex;

const PATTERN: &str = r"(?x-u)
    -----BEGIN[\ A-Z0-9]*\ PRIVATE\ KEY
  | \b(?:
        sk-(?:ant|proj|svcacct|or)-[\w-]{20,} | sk-[[:alnum:]]{32,}  # Anthropic, OpenAI
      | gh[pousr]_[[:alnum:]]{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
      | xox[abeprs]-[[:alnum:]-]{20,}                                # Slack
      | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35}                        # AWS, Google
      | [sr]k_live_[[:alnum:]]{20,}                                  # Stripe
      | (?:npm|hf)_[[:alnum:]]{30,} | pypi-AgE[\w-]{30,}
    )";

pub fn is_in(text: &str) -> bool {
    static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(PATTERN).expect("fixed"));
    CREDENTIAL.is_match(text)
}
