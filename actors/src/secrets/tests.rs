use super::{find, holds_private_key, mask};

/// What is between `«` and `»` is to be masked, and nothing else.
#[track_caller]
fn check(path: &str, cases: &[&str]) {
    let marked = regex::Regex::new("«[^»]*»").unwrap();
    let mut wrong = Vec::new();
    for (case, line_end) in cases.iter().flat_map(|case| [(case, "\n"), (case, "\r\n")]) {
        let case = format!("{case}\nnext\n").replace('\n', line_end);
        let text = case.replace(['«', '»'], "");
        let masked = mask(path, &text);
        if masked != marked.replace_all(&case, "[masked]") || mask(path, &masked) != masked {
            wrong.push(format!("{case:?} became {masked:?}"));
        }
    }
    assert!(wrong.is_empty(), "in {path}:\n{}", wrong.join("\n"));
}

#[test]
fn values_in_yaml_are_masked() {
    check(
        "config/database.yml",
        &[
            "  password: «hunter»",
            "  password: «password» # for now",
            "  password: «correct horse battery»",
            "  password: '«it is $ecret»'",
            "  password: «123456»",
            "  password: \"«My Secret Phrase»\"",
            "  url: https://app:«hunter»@example.com/people/@ann",
            "  password: «пароль»",
            "  password: &shared «hunter»",
            "  # password: «old-one»",
            "  secret_key_base: «0a1b2c»",
            "  pass: «hunter»",
            "  token: «9f8e7d6c5b4a»",
            "  - POSTGRES_PASSWORD=«hunter»",
            "  - \"MYSQL_ROOT_PASSWORD=«hunter»\"",
            "  - name: DB_PASSWORD\n    value: «hunter»",
            "  - name: \"DB_PASSWORD\"\n    value: \"«hunter»\"",
            "  db: {user: app, password: «hunter», port: 5}",
            "  password: |\n    «first»\n    «second»\n  user: app",
            "  password: ${DB_PASSWORD:-«hunter»}",
            "  command: redis-server --requirepass «hunter22»",
            "  url: postgres://app:«hunter»@db:5432/shop",
            "  url: redis://:«p@ss/w0rd»@cache/0",
        ],
    );
}

#[test]
fn references_and_other_settings_in_yaml_stay() {
    check(
        "compose.yaml",
        &[
            "password: ${DB_PASSWORD}",
            "password: $DB_PASSWORD",
            "password: ${DB_PASSWORD:?is needed}",
            "password: ${{ secrets.PASSWORD }}",
            "password: <%= ENV['DB_PASSWORD'] %>",
            "password: \"{{ vault_password }}\"",
            "password: !Ref Password",
            "password: *shared",
            "password:\n  type: string",
            "password: null",
            "require_password: true",
            "password_file: /run/secrets/db",
            "password_min_length: 12",
            "id-token: write",
            "url: postgres://app:${PASSWORD}@db/shop",
            "url: https://example.com:8443/people/@ann",
            "url: ssh://git@example.com:22/shop",
        ],
    );
    check("config/locales/de.yml", &["password: Passwort"]);
}

#[test]
fn values_in_other_settings_are_masked() {
    check(
        "appsettings.json",
        &[
            r#"{"user": "app", "password": "«a\"b»", "apiKey": "«abc»"}"#,
            r#""Default": "Server=db;User Id=sa;Password=«hunter»;Encrypt=true""#,
            r#""url": "mysql:\/\/app:«hunter»@db\/shop""#,
            r#""body": "{\"password\": \"«hunter»\"}""#,
            r#""jsonwebtoken": "^9.0.2", "password": null"#,
        ],
    );
    check("a.toml", &["password = \"«hunter»\"", "password = '''«a»'''", "rpassword = \"7.3\""]);
    check("my.cnf", &["password = «hunter»", "password=«a;b»", "password ="]);
    check("redis.conf", &["requirepass «hunter»", "# the password here"]);
    check(
        "application.properties",
        &["spring.datasource.password=«hunter»", "url=jdbc:mysql://db/a?user=a&password=«b»&ssl=1"],
    );
    check(
        "settings.xml",
        &[
            "<password>«hunter»</password>",
            "<password><![CDATA[«a<b»]]></password>",
            r#"<user name="app" password="«hunter»"/>"#,
            r#"<property name="db.password" value="«hunter»"/>"#,
            r#"<property name="connection.password">«hunter»</property>"#,
            "<password>${env.PASSWORD}</password>",
        ],
    );
}

#[test]
fn values_in_scripts_and_documents_are_masked() {
    check(
        "deploy.sh",
        &[
            "export DB_PASSWORD=«hunter»",
            "PGPASSWORD=«hunter» psql shop",
            "docker run -e MYSQL_PASSWORD=«hunter» mysql",
            "mysql --password=«hunter» shop",
            "curl -H 'Authorization: Bearer «9f8e7d6c5b4a»' \"$URL\"",
            "PASSWORD=$(cat file)",
            "PASSWORD=\"$1\"",
            "PWD=/tmp",
        ],
    );
    check("Dockerfile", &["ENV DB_PASSWORD «hunter»", "ENV DB_PASSWORD=«hunter»"]);
    check(
        "README.md",
        &[
            "password: «hunter»",
            "Log in with the password: «hunter22»",
            "password: the one that you chose",
            "PASSWORD=<your password>",
            "API_KEY=xxxxxxxx",
            "password = request.form[\"password\"]",
        ],
    );
}

#[test]
fn literals_in_code_are_masked() {
    check(
        "settings.py",
        &[
            "PASSWORD = '«hunter»'",
            "SECRET_KEY = b\"«x#1+a»\"",
            "password: str = \"«hunter»\"",
            "connect(user='app', password='«hunter»')",
            "config['password'] = '«hunter»'",
            "connect('host=db password=«hunter» dbname=shop')",
            "os.getenv('DB_PASSWORD', '«hunter22»')",
            "if password == '«hunter22»':",
        ],
    );
    check("a.rs", &["const DB_PASSWORD: &str = \"«hunter»\";", "let password =\n    \"«a»\";"]);
    check("a.go", &["password := \"«hunter»\"", "Open(\"app:«hunter»@tcp(db:3306)/shop\")"]);
    check("A.java", &["source.setPassword(\"«hunter»\");"]);
    check("a.php", &["define('DB_PASSWORD', '«hunter»');", "'password' => '«hunter»',"]);
    check("a.c", &["#define PASSWORD \"«hunter»\"", "char password[] = \"«hunter»\";"]);
    check("a.sql", &["CREATE USER a WITH PASSWORD '«hunter»';", "USER a IDENTIFIED BY '«b»';"]);
}

#[test]
fn ordinary_code_stays() {
    check(
        "login.py",
        &[
            "password = request.form[\"password\"]",
            "connect(password=password, token=token2)",
            "password = getpass('Password: ')",
            "print('Password: ' + given + '!')",
            "url = 'password=' + given + '&a=b'",
            "url = f'postgres://{user}:{password}@db'",
            "url = 'postgres://%s:%s@db'",
            "PASSWORD = 'password'",
            "password = ''",
            "fields = ['password', 'email']",
            "errors = {'password': 'This is too short'}",
            "token = 'identifier'",
            "password_field = 'pw'",
            "cache_key = 'user1234'",
        ],
    );
    check("a.html", &["<label for=\"password\">Password</label>", "<a accesskey=\"D\">"]);
    check(
        "a.rs",
        &[
            "/// The pipe identified by `addr`.",
            "token: String,",
            "password: Option<String>,",
            "use password::check;",
        ],
    );
    check("a.ts", &["type = shown ? \"password\" : \"text\"", "{ password: hunter2 }"]);
}

#[test]
fn a_well_known_token_is_masked_to_its_end() {
    let key =
        format!("let a = [\"«sk-ant-api03-{}»\", \"«AKIA{}»\"];", "A1".repeat(40), "B2".repeat(8));
    check("a.rs", &[&key, &format!("aws_secret_access_key = «{}»", "a/1+".repeat(10))]);
}

#[test]
fn a_private_key_is_told_from_code_that_looks_for_one() {
    let header = concat!("-----BEGIN RSA ", "PRIVATE KEY-----");
    let body = "MIIE".repeat(16);
    for key in [format!("{header}\r\n{body}"), format!("\"{header}\\n\" +\n  \"{body}\\n\"")] {
        assert!(holds_private_key(&key), "{key}");
    }
    assert!(!holds_private_key(&format!("if pem.starts_with(\"{header}\") {{\n    parse(pem)")));
}

#[test]
fn any_text_keeps_its_lines() {
    const PIECES: &[&str] = &[
        "password",
        "TOKEN",
        "_pass",
        "=",
        ":",
        " ",
        "\n",
        "\r\n",
        "\"",
        "'",
        "\\",
        "${",
        "}",
        "://",
        "@",
        "é",
        "数",
        "a1b2c3d4",
        ">",
        "</",
        "|",
        "(",
        ",",
        "value",
        "#",
        "@tcp(",
        "&",
        "]]>",
        "<![CDATA[",
    ];
    for seed in 0..20_000_u32 {
        let dice = blake3::hash(&seed.to_le_bytes());
        let piece = |&die: &u8| PIECES[usize::from(die) % PIECES.len()];
        let text: String = dice.as_bytes().iter().map(piece).collect();
        for path in ["a.yml", "a.py", "a.md"] {
            assert_eq!(mask(path, &text).split('\n').count(), text.split('\n').count(), "{text:?}");
        }
    }
}

#[test]
fn credentials_are_named_and_talk_about_them_is_let_through() {
    let made_up = |prefix: &str, length| format!("use {prefix}{} here", "A1".repeat(length));
    assert_eq!(find(made_up("AKIA", 8)), Some("an AWS access key"));
    assert_eq!(find(made_up("ghp_", 18)), Some("a GitHub token"));
    assert_eq!(find(made_up("sk-ant-api03-", 20)), Some("an Anthropic key"));
    assert_eq!(find(made_up("sk-", 24)), Some("an OpenAI key"));
    assert_eq!(find(made_up("密钥AIza", 18)), Some("a Google API key"));
    assert_eq!(find(concat!("-----BEGIN RSA ", "PRIVATE KEY-----")), Some("a private key"));
    for harmless in [
        "keys start with AKIA",
        "the task-0123456789abcdef0123456789abcdef is done",
        "use sk-learn",
    ] {
        assert_eq!(find(harmless), None, "{harmless}");
    }
}
