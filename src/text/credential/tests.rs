use super::{is_in, lines};

const ALPHANUMERIC: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/// `form` with random characters for each `«kind count»`, so that no key is in this file.
fn filled(form: &str, random: &mut fastrand::Rng) -> String {
    let piece = |(index, piece): (usize, &str)| {
        if index % 2 == 0 {
            return piece.to_owned();
        }
        let (kind, count) = piece.split_once(' ').unwrap();
        let alphabet = match kind {
            "alnum" => ALPHANUMERIC.to_owned(),
            "url" => format!("{ALPHANUMERIC}-_"),
            "base64" => format!("{ALPHANUMERIC}+/"),
            "base32" => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".into(),
            "hex" => "0123456789abcdef".into(),
            _ => "0123456789".into(),
        };
        let pick = |_| char::from(*random.choice(alphabet.as_bytes()).unwrap());
        (0..count.parse().unwrap()).map(pick).collect()
    };
    form.split(['«', '»']).enumerate().map(piece).collect()
}

fn private_key(body: &str) -> String {
    format!("-----BEGIN RSA {0} KEY-----{body}-----END RSA {0} KEY-----", "PRIVATE")
}

#[test]
fn random_keys_of_real_formats_are_found() {
    let keys = [
        private_key("\n«base64 64»\n«base64 64»\n«base64 20»==\n"),
        private_key(r"\n«base64 64»\n«base64 64»\n"),
        private_key("\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,«hex 32»\n\n«base64 64»\n"),
        private_key("\r\n> «base64 64»\r\n> «base64 64»...").replace("-----END", ""),
    ];
    let forms = [
        "sk-ant-api03-«url 93»AA",
        "sk-proj-«url 74»T3BlbkFJ«url 74»",
        "sk-or-v1-«hex 64»",
        "sk-«hex 32»",
        "ghp_«alnum 36»",
        "github_pat_«alnum 22»_«alnum 59»",
        "glpat-«url 20»",
        "xoxb-«digit 12»-«digit 13»-«alnum 24»",
        "https://hooks.slack.com/services/T«base32 10»/B«base32 10»/«alnum 24»",
        "AKIA«base32 16»",
        "AIza«url 35»",
        "sk_live_«alnum 24»",
        "sk_test_«alnum 24»",
        "npm_«alnum 36»",
        "hf_«alnum 34»",
        "dop_v1_«hex 64»",
        "sgp_«hex 16»_«hex 40»",
        "SG.«url 22».«url 43»",
        "eyJhbGciOiJIUzI1NiJ9.eyJ«alnum 40».«url 43»",
        "postgres://app:«alnum 12»@localhost/app",
        "redis://:«hex 16»@127.0.0.1:6379",
        "https://«hex 40»:x-oauth-basic@git.corp.io",
        "curl -u app:«url 16» localhost:8080",
        "curl -u «alnum 32»: https://api.corp.io",
        "curl https://api.corp.io \\\n  -H 'Authorization: Bearer «url 32»'",
        "curl -H \"X-Api-Key: «hex 8»-«hex 4»-«hex 4»-«hex 4»-«hex 12»\" localhost",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for form in forms.into_iter().chain(keys.iter().map(String::as_str)) {
        for _ in 0..500 {
            let text = filled(&format!("Use {form} for it."), &mut random);
            assert!(is_in(&text), "{text}");
        }
    }
}

#[test]
fn a_password_that_a_person_chose_is_found() {
    for text in [
        "redis://:hunter2@cache:6379/0",
        "see `https://me@example.org:p%40ss@host/x`",
        "mongodb+srv://app:pass@w0rd@cluster.example.org",
        "amqp://guest:$ecret1@[::1]:5672",
        "postgres://postgres:Summer2024!@localhost/app",
        "postgres://app:test-7731-otter@localhost/app",
        "postgres://app:correct-horse-battery@localhost/app",
        "mysql://root:MyS3cretPass@127.0.0.1/app",
        "postgres://app:donkey@localhost/app",
        "postgres://app:${PASSWORD:-Zq8vN2xLp4Rt}@db/app",
        "postgres://admin:admin@db.corp.io/app",
        "postgres://postgres:postgres@10.0.0.7/app",
        "postgres://app:app@localhost.corp.io/app",
        "postgres://app:Password123@db.corp.io/app",
        "postgres://app:blue-mountain-pass@db.corp.io/app",
        "jdbc:postgresql://db/app?user=app&password=crumble",
        "curl -u admin:admin https://ci.corp.io",
        "curl -u admin:admin \"$SERVER\"",
    ] {
        assert!(is_in(text), "{text}");
    }
}

#[test]
fn a_placeholder_does_not_hide_its_neighbour() {
    for (placeholder, secret) in [
        ("postgres://user:password@host/db", "postgres://app:Zq8vN2xLp4Rt@localhost/db"),
        ("x://h/?password=$PW", "x://h/?password=Zq8vN2xLp4Rt"),
        ("curl -u user:pass localhost", "curl -u app:Zq8vN2xLp4Rt localhost"),
        ("curl -H 'Authorization: Bearer YOUR_TOKEN'", "curl -H 'X-Api-Key: Zq8vN2xLp4Rt'"),
    ] {
        for gap in [" ", ", ", "\n"] {
            assert!(is_in(&[placeholder, secret].join(gap)), "{secret}");
            assert!(is_in(&[secret, placeholder].join(gap)), "{secret}");
        }
    }
}

#[test]
fn placeholders_samples_and_stock_local_logins_are_not() {
    let keys =
        ["\n...\n", r"\nXXXX\n", " and ends with ", "\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC...\n"];
    let texts = [
        "ssh://git@host:22/me/app.git, git@host:me/app.git",
        "https://example.org:8080/@scope/name and mail a@example.org",
        "http://localhost:3000?to=a@example.org |http://localhost:3000|a@example.org|",
        r#"["postgres://app:password@db","http://app:80","a@example.org"]"#,
        "The cache key = user_profile_v2_2026, and api_token: see the vault",
        "postgres://USER:PASSWORD@HOST/DATABASE",
        "postgres://app:${DB_PASSWORD}@db.corp.io postgres://app:$pw@db.corp.io",
        "postgres://${DB_USER:-app}:${DB_PASS:-app}@db.corp.io",
        "postgres://app:<password>@db.corp.io postgres://app:***@db.corp.io",
        "postgres://app:[YOUR-PASSWORD]@db.corp.io postgres://app:{{pw}}@db.corp.io",
        "mongodb+srv://me:mySecretPassword@cluster.corp.io mysql://me:change_me@db.corp.io",
        "postgres://me:your_oven_password@db.corp.io postgres://me:密码@db.corp.io",
        "postgres://oven:oven@localhost amqp://guest:guest@[::1] mysql://root:root@mysql",
        "postgres://oven:oven_password@db mysql://root:1234@127.0.0.1 redis://:devpass@cache",
        "See jdbc:mysql://localhost/app?user=oven&password=oven.",
        "https://me:$ovenToken@git.corp.io x://me:YourPassword1!@corp.io x://:ovenpassword@corp.io",
        "curl -u admin:admin123 localhost:3000",
        "curl -u \"$USER:$TOKEN\" https://ci.corp.io",
        "curl -H 'Authorization: Bearer eyJhbGciOiJIUzI1NiJ9...' -H 'X-Api-Key: test-key-1'",
        "curl -H \"Authorization: Bearer abc123def456\"",
        "sk-ant-api03-your-own-key-goes-here, xoxb-put-the-bot-token-here, sk_test_yourkeyhere",
        "AKIAIOSFODNN7EXAMPLE",
        "Sourcegraph indexed 3f786850e387550fdab836ed7e6dc881de23001b today",
    ];
    let masked = ["x", "X", "0"].map(|mask| format!("ghp_{}", mask.repeat(36)));
    for text in texts.map(String::from).into_iter().chain(keys.map(private_key)).chain(masked) {
        assert!(!is_in(&text), "{text}");
    }
}

#[test]
fn the_mark_clears_its_own_line_or_key() {
    let mut random = fastrand::Rng::with_seed(1);
    let token = filled("dop_v1_«hex 64»", &mut random);
    let key = filled(&private_key("\n«base64 64»\n"), &mut random);
    let mark = "<!-- gitleaks:allow -->";
    for (text, expected) in [
        (format!("one\nDigitalOcean: {token}\n\n{token}"), vec![2, 4]),
        (format!("{token}\n{token} x://a:crumble@b {mark}\n{token}"), vec![1, 3]),
        (format!("{mark} {token}\n{mark}\n{key}\n{mark}"), vec![3]),
        (format!("{key} {mark}\n{key}"), vec![4]),
        (format!("{key}\n{}", key.replacen('\n', &format!(" {mark}\n"), 1)), vec![1]),
        (format!("{}\n{key} {mark}", key.replace("-----END", "")), vec![1]),
    ] {
        assert_eq!(lines(&text), expected, "{text}");
        assert_eq!(lines(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), expected, "{text}");
    }
}
