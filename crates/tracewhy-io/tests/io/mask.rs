use std::collections::{HashMap, HashSet};

use tracewhy_io::mask::{
    DistinctMask, Secrets, is_secret_name, marks, mask, mask_emails, mask_json, mask_named,
};

/// Forms in which even a plain word is a credential. `§` stands for it.
pub(crate) const WORD_FORMS: &[&str] = &[
    "password=§",
    "password: §",
    "login failed, password: § (attempt 2)",
    "password = §",
    "password := \"§\"",
    "'password' => '§'",
    "settings[\"db_password\"] = \"§\"",
    "user[password]=§&x=1",
    "export PGPASSWORD=§ && psql",
    "DB_PASS=§",
    "DEPLOY_TOKEN=§",
    "STRIPE_KEY='§'",
    "SECRET_KEY_BASE=§",
    "-Dspring.datasource.password=§",
    "Server=db;Uid=app;Pwd=§;Encrypt=yes",
    "AccountName=a;AccountKey=§;EndpointSuffix=b",
    "jdbc:postgresql://db/app?user=a&password=§&ssl=true",
    "next=%2Flogin%3Fpassword%3D§%26a%3D1",
    "next=%2Flogin%3Fuser%3Dme%26api_key%3D§",
    "next=%252Flogin%253Fpassword%253D§%2526a%253D1",
    "body=%7B%22password%22%3A+%22§%22%2C+%22n%22%3A+1%7D",
    "user%5Bpassword%5D=§&x=1",
    "h=Authorization%3A%20Bearer%20§",
    "db=postgres%3A%2F%2Fapp%3A§%40db%2Fmain",
    "cmd=mysql%20--password%20§%20shop",
    "host=db password=§ port=5432",
    r#"{"token": "§"}"#,
    r#"{"clientSecret":"§","n":1}"#,
    "{'api_key': '§'}",
    r#"{"passwords":1,"X-Api-Key":["§"]}"#,
    r#"{"name":"DB_PASSWORD","value":"§"}"#,
    r#"{"key":"db.password","value":{"stringValue":"§"}}"#,
    "- name: API_TOKEN\n  value: §\n",
    "a: 1\ntoken: §\nb: 2",
    "API key: §",
    "refused token: § for me",
    "api_key = §",
    "ENV API_TOKEN §",
    "DB_PW=§",
    "jwt=§",
    "get(url, auth=('me', '§'))",
    "[('accept', 'x'), ('x-api-key', '§')]",
    "Authorization: Splunk §",
    "curl -sSu me:§ https://api.example",
    "jdbc:oracle:thin:app/§@db",
    "**Password:** §",
    "<password>§</password>",
    "//registry.example/:_authToken=§",
    "mysql --password § db",
    "api_key: Optional[str] = \"§\"",
    "const apiKey: string = '§';",
    "password: |\n  §\nuser: me",
    r#"{"cmd":["mysql","-uroot","-p§"]}"#,
    "Command '['curl', '-s', '-u', 'ci:§', 'https://x.example']' returned 22",
    "['docker', 'login', '-u', 'ci', '-p', '§']",
    "\u{1b}[36mapi_key\u{1b}[0m=\u{1b}[1;35m§\u{1b}[0m",
    "HTTPBasicAuth('admin', '§')",
    "echo § | docker login -u ci --password-stdin",
    r##"{"selector":"#password","text":"§"}"##,
    "deploy --api-key=§",
    r#"["vault","--token","§"]"#,
    "mysqldump -u root -p§ shop",
    "sshpass -p § ssh -p 22 host",
    "docker login -u me -p § registry.example",
    "redis-cli -h cache -a §",
    "curl -s \\\n  -u admin:§ https://api.example",
    "curl --user 'admin:§' https://api.example",
    "curl -b 'sid=§' https://api.example",
    "CREATE USER app IDENTIFIED BY '§';",
    "ALTER ROLE app WITH PASSWORD '§';",
    "Log in with the password `§`.",
    "postgres://app:§@db:5432/main",
    "redis://:§@cache",
    "smtp://me@example.com:§@mail.example",
    "app:§@tcp(db:3306)/shop",
    "Authorization: Bearer §",
    "Proxy-Authorization: Basic §",
    "curl -H 'authorization: token §' x",
    r#"{"Authorization": "Bot §"}"#,
    "map[Authorization:[Bearer §]]",
    r#"Authorization: Digest username="me", response="§""#,
    "Authorization: AWS4-HMAC-SHA256 Credential=a/b, SignedHeaders=host, Signature=§",
    "Cookie: theme=dark; sid=§; lang=en",
    "Set-Cookie: id=§; Path=/; HttpOnly",
    r#"{"set-cookie":["a=1; Path=/","id=§"]}"#,
    r#"{"cookies": {"theme": "dark", "sid": "§"}}"#,
];

/// Forms that take a value that looks like a key.
pub(crate) const KEY_FORMS: &[&str] = &[
    "os.getenv('API_KEY', '§')",
    "dict_items([('API_KEY', '§')])",
    "| password | § |",
    "AUTH §",
    "Error: password: correct horse §",
    "api_key\n  String is too short [type=string_too_short, input_value='§', input_type=str]",
    "INSERT INTO users (name, password) VALUES (?, ?)] [parameters: ('bob', '§')]",
    "é, then\nsk-proj-§",
    "ghp_§",
    "glpat-§",
    "https://hooks.slack.com/services/T01/B01/§",
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.§",
    "-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----",
    "https://§@git.example/repo",
    "https://§:x-oauth-basic@git.example/repo",
    "/v1?key=§&q=1",
    "/blob?sv=1&sig=§",
    "GET /weather?q=Oslo&appid=§ 200",
    "https://app.example/callback?code=§&state=1",
    "https://app.example/callback?state=1&code=§#done",
    "code=§&grant_type=authorization_code",
    "grant_type=x&code_verifier=§",
    "/cart?session_id=§&debug",
    "user=me session=§ ok",
    "SHOP_SESSION='§'",
    "to=%2Fcallback%3Fcode%3D§%26state%3D1",
    "vault login §",
    "vault login -no-print -address https://vault.example:8200 '§' && ls",
    r#"["vault", "login", "-method=token", "§"]"#,
    "vault operator unseal §",
    "vault token revoke §",
    "cargo login §",
    "anytool login --quiet §",
    "sent Bearer § twice",
    "Authorization: Custom §",
    "Authorization: §",
    "invalid token: §",
    "token = §",
    "the token § has expired",
    "Incorrect API key provided: §.",
    "my password is §",
    "machine host login me password §",
    "API_KEY_STAGING=§",
    "openai_key: §",
    "curl -u §: https://api.example",
];

fn assert_masked(form: &str, value: &str) {
    let text = form.replace('§', value);
    let masked = mask(&text);
    assert!(!masked.contains(&value[..4]), "{text} gave {masked}");
    assert!(
        !masked.contains(&value[value.len() - 4..]),
        "{text} gave {masked}"
    );
}

#[test]
fn everyday_forms_are_masked() {
    for form in WORD_FORMS {
        assert_masked(form, "jellyfish");
    }
    for form in WORD_FORMS.iter().chain(KEY_FORMS) {
        assert_masked(form, "Zq7x4Lm9Kd2Vb8Wn5Tr3");
    }
}

#[test]
fn a_password_may_hold_anything() {
    for (form, value) in [
        ("DB_PASSWORD=§ next", "p@ss&w0rd;(x)!#zz"),
        (r#"{"password":"§"}"#, r#"open \"sesame\" now"#),
        ("password: §\nuser: me", "correct horse battery staple"),
        ("A=1\nDB_PASSWORD=§\nB=2", "correct horse battery staple"),
        ("Uid=a;Password=§;Port=1", "open sesame"),
        ("Uid=a;Pwd={§};Port=1", "open;sesame"),
        ("amqp://app:§@queue/vhost", "mine/all@home#2030"),
        ("password=§", "пароль"),
        ("password=§", "20301231"),
        ("?password=§&a=1", "%21%40secret"),
        ("q=%7B%22password%22%3A%22§%22%7D", "%D0%BF%D0%B0+%D1%80%26"),
        ("POSTGRES_PASSWORD=§", "not-my_real.one"),
    ] {
        let masked = mask(&form.replace('§', value)).into_owned();
        let mark = marks(&masked).next().unwrap_or("no mark");
        assert_eq!(masked, form.replace('§', mark), "{value}");
    }
    let masked = mask(r#"{"password":20301231,"n":1}"#);
    let document: serde_json::Value = serde_json::from_str(&masked).unwrap();
    assert!(
        document["password"]
            .as_str()
            .unwrap()
            .starts_with("[secret-")
    );
}

#[test]
fn a_token_is_masked_in_the_shapes_that_its_issuers_use() {
    for (form, value) in [
        ("vault login §", "s.4fXk2LqPz81mTw0Yb7Rc3Vd9"),
        ("vault login §", "3f2a9c01-be47-4d1e-9a6b-7c5d8e0f1a2b"),
        ("vault login §", "dev-root-2030"),
        ("wandb login §", "3f2a9c01be474d1e9a6b7c5d8e0f1a2b3f2a9c01"),
        ("/cb?code=§&scope=a", "4%2F0AX4XfWh7k-Lq2_Pz81mTw0Yb"),
        ("/data?appid=§", "3f2a9c01be474d1e9a6b7c5d8e0f1a2b"),
        ("session=§; Path=/", "8f3a9c2e1b7d"),
    ] {
        let masked = mask(&form.replace('§', value)).into_owned();
        let mark = marks(&masked).next().unwrap_or("no mark");
        assert_eq!(masked, form.replace('§', mark), "{value}");
    }
}

#[test]
fn ordinary_text_is_kept() {
    for text in [
        "max_tokens=4096 input_tokens: 12345678 time_to_first_token=0.123456",
        r#"{"token":"Hello","logprob":-0.1,"eos_token":"<|endoftext|>"}"#,
        r#"{"next_page_token":"Zq7x4Lm9Kd2Vb8Wn5Tr3","session_id":"Zq7x4Lm9Kd2Vb8Wn5Tr3"}"#,
        r#"{"key":"order-2030-01-31-0007","pass":"true","password":null,"secret":false}"#,
        r#"{"password":{"type":"string"},"required":["password","token"]}"#,
        r#"{"password":"The password of the account"}"#,
        r#"{"prompt":"Enter password:","next":"x"}"#,
        "password = request.password",
        "connect(password=password, token=self.token, api_key=api_key)",
        r#"api_key = os.environ["OPENAI_API_KEY"]"#,
        "token = get_token()",
        "secret \"db-login-v2\" not found",
        "error getting credentials: DeadlineExceeded",
        "could not read Password: terminal prompts disabled",
        "invalid token (request id: Zq7x4Lm9Kd2Vb8Wn5Tr3)",
        "the token expired in call_Zq7x4Lm9Kd2Vb8Wn5Tr3 at 4f9c2ab17e03d5c8816b",
        "def login(password: str = None, token: Optional[str] = None):",
        "for name in (\"API_KEY\", \"BASE_URL\"):",
        "def login(password: str, token: Optional[str] = None):",
        "if password == other_password:",
        "invalid token: expired",
        "invalid token: ExpiredSignatureError",
        "unexpected token: identifier",
        "invalid password: must be longer",
        "password: required",
        "bad token: unavailable, bad token: malformed",
        "# First pass: Identify the values",
        "the argument api_key differs",
        "authorization: denied for this user",
        "Authorization: Bearer $TOKEN",
        "the bearer of this token is welcome",
        "use the --password option, or --token TOKEN",
        "PASSWORD=${DB_PASSWORD} TOKEN={{ secrets.token }} API_KEY=<your key> pwd=****",
        "PWD=/home/me GOOGLE_APPLICATION_CREDENTIALS=/etc/keys/app.json",
        "reset_password: arguments changed",
        "POST /password: latency rose",
        "auth: 12 calls failed",
        "WHERE name = 'Enter password:' AND service = 'auth'",
        "http://localhost:8080/a@b ssh://git@host/repo https://[::1]:80/a@b",
        "mysql -p shop; docker run mongo -p 27017:27017",
        "task-0123456789-0123456789-abc hf_hub_download_with_retries",
        "PASS: show_save_as_new is True; pass `**options0` on",
        "to reset your password: https://shop.example/reset",
        "a row is identified by 'name'",
        r#"Set-Cookie: messages=""; Path=/"#,
        "filter(session_key=session_key).exists() or {'MYSQL_PWD': password}",
        "code=404 code=DeadlineExceeded code=ERR_HTTP2_PROTOCOL_ERROR code=0x8007000E00A1",
        "code=NoSuchKeyInTheBucket /shop?code=SUMMER2030&appid=730&session=morning",
        "status_code=Zq7x4Lm9Kd2Vb8Wn5Tr3 barcode=Zq7x4Lm9Kd2Vb8Wn5Tr3",
        "session_id=Zq7x4Lm9Kd2Vb8Wn5Tr3 app_id=application_1700000000000_0001",
        r#"{"session":"Zq7x4Lm9Kd2Vb8Wn5Tr3","code":"Zq7x4Lm9Kd2Vb8Wn5Tr3"}"#,
        "fetch(session=aiohttp.ClientSession(), code=source) session=$SESSION",
        "vault login failed; vault login $VAULT_TOKEN; vault login -ns team2030 username=ann2030",
        "docker login reg1x2y3z4.example.io, user login 3f2a9c01-be47-4d1e-9a6b-7c5d8e0f1a2b",
        "/search?q=how%20to%20reset%20a%20password&next=%2Fhome%3Fmax_tokens%3D4096",
        "error=invalid+token%3A+expired, 100%25 of 50%ab",
        "I like a cookie: chocolate is best",
    ] {
        assert_eq!(mask(text), text);
    }
}

#[test]
fn a_name_decides_about_its_whole_value() {
    for (name, value, is_secret) in [
        ("db.password", "open sesame", true),
        ("http.request.header.authorization", "Basic abcd", true),
        ("http.request.header.cookie", r#"["sid=abcd"]"#, true),
        ("headers.X-Tenant", "Zq7x4Lm9Kd2Vb8Wn5Tr3", true),
        ("headers.Accept", "application/json", false),
        ("gen_ai.usage.input_tokens", "12345678", false),
        ("credentials.db", "live", false),
    ] {
        assert_eq!(mask_named(name, value) != value, is_secret, "{name}");
    }
}

#[test]
fn a_secret_name_is_told_from_its_neighbours() {
    for name in [
        "api_key",
        "extraHeaders",
        "DB_PASS",
        "authtoken",
        "Set-Cookie",
    ] {
        assert!(is_secret_name(name), "{name}");
    }
    for name in [
        "max_tokens",
        "pass",
        "signature",
        "sort_key",
        "monkey",
        "author",
    ] {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn a_value_has_one_mark_in_every_form() {
    let mark = |form: &str| {
        let masked = mask(&form.replace('§', "jellyfish")).into_owned();
        marks(&masked).map(str::to_owned).collect::<HashSet<_>>()
    };
    let usual = mark("password=§");
    for form in WORD_FORMS {
        assert!(mark(form).is_superset(&usual), "{form}");
    }
    assert_ne!(mask("password=jellyfish"), mask("password=jellyfisH"));
}

#[test]
fn colliding_marks_can_be_kept_apart() {
    let mut seen = HashMap::new();
    let texts = (0..).map(|number| format!("password=fish{number}"));
    let (one, other) = texts
        .filter_map(|text| Some((seen.insert(mask(&text).into_owned(), text.clone())?, text)))
        .next()
        .unwrap();
    let (mut distinct, none) = (DistinctMask::default(), Secrets::default());
    let masked = [&one, &other, &one].map(|text| distinct.mask("", text, &none).into_owned());
    assert!(
        masked[0] != masked[1] && masked[0] == masked[2],
        "{masked:?}"
    );
    assert_eq!(mask(&masked[1]), masked[1]);
    assert_eq!(marks(&masked[1]).count(), 1);
}

#[test]
fn a_value_that_one_text_names_is_masked_in_the_others() {
    let texts = [
        ("", "use Zq7x4Lm9 for postgres"),
        ("password", "Zq7x4Lm9"),
        ("pwd", "postgres"),
    ];
    let known = Secrets::found_in(texts).unwrap();
    let mark = mask_named("password", "Zq7x4Lm9");
    assert_eq!(
        known.mask("", texts[0].1),
        format!("use {mark} for postgres")
    );
    assert!(Secrets::found_in([texts[0]]).is_none());
}

#[test]
fn a_document_keeps_its_layout_and_its_own_keys() {
    let json = r#"{ "token": "get_the_stock", "n": 1.50, "a\"": "x\ntoken=Zq7x4Lm9\\" }"#;
    let mark = mask_named("token", "Zq7x4Lm9");
    assert_eq!(mask_json(json), json.replace("Zq7x4Lm9", &mark));
}

#[test]
fn email_addresses_are_masked_apart_from_credentials() {
    for address in [
        "ann.o'neil+x@mail.example.com",
        "ann%40example.com",
        "zoë@bücher.example",
    ] {
        let text = format!("to '{address}', or\\n{address}.");
        let mark = mask_emails(address);
        assert!(mark.starts_with("[email-"), "{mark}");
        assert_eq!(mask_emails(&text), text.replace(address, &mark));
        assert_eq!(mask(&text), text);
    }
    assert!(!mask_emails("ann@exam…").contains("ann"));
    let kept = "pass@1 left-pad@1.3.0 @team git@host.example:repo 50%40";
    assert_eq!(mask_emails(kept), kept);
}
