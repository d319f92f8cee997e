use std::collections::BTreeMap;
use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::Home;

/// The message and the hint of each check that fails.
fn faults(home: &Home) -> BTreeMap<String, String> {
    let output = home.run("doctor --json");
    let diagnosis: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed = diagnosis["checks"].as_array().unwrap().iter().filter(|it| it["ok"] == false);
    let text = |check: &Value, field| check[field].as_str().unwrap().to_owned();
    let faults: BTreeMap<_, _> = failed
        .map(|it| (text(it, "name"), format!("{}; {}", text(it, "message"), text(it, "hint"))))
        .collect();
    assert_eq!(
        (diagnosis["ok"] == true, output.status.success()),
        (faults.is_empty(), faults.is_empty())
    );
    faults
}

#[test]
fn a_sound_store_and_a_missing_one_pass_every_check() {
    let home = Home::new();
    assert_eq!(faults(&home), BTreeMap::new());
    home.json("memory add Orders");
    assert_eq!(faults(&home), BTreeMap::new());
    let checks = home.json("doctor")["checks"].take();
    let names: Vec<_> =
        checks.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "permissions file_system space locks store clock indexes erased model providers upstream hooks workspace"
    );
}

#[test]
fn each_fault_is_found_with_what_to_do() {
    let home = Home::new();
    home.json("memory add Orders --id m");
    home.json("memory forget m --erase");
    for (path, mode) in [("store", 0o755), ("store/annal.redb", 0o644)] {
        set_permissions(home.path(path), Permissions::from_mode(mode)).unwrap();
    }
    let provider =
        "[providers.main]\nprovider_type = 'openai'\nmodel = 'm'\napi_key_env = 'NO_SUCH_KEY'\n";
    home.write("store/config.toml", provider);
    home.write("store/model/manifest.json", "{");
    let found = faults(&home);
    let advice = [
        ("erased", "annal purge"),
        ("model", "annal model install"),
        ("permissions", "chmod 700"),
        ("providers", "NO_SUCH_KEY"),
    ];
    assert_eq!(found.len(), advice.len(), "{found:?}");
    advice.iter().for_each(|(name, words)| assert!(found[*name].contains(words), "{found:?}"));

    home.write("store/annal.redb", "not a store");
    assert!(faults(&home)["store"].contains("annal salvage"));
}

#[test]
fn a_stopped_process_is_named() {
    let home = Home::new();
    home.json("memory add Orders");
    let mut server = home.command_in("", "serve --json --listen 127.0.0.1:0");
    let piped = std::process::Stdio::piped;
    let mut server = server.stdout(piped()).stderr(piped()).spawn().unwrap();
    std::io::Read::read_exact(server.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let stop = format!("kill -STOP {}", server.id());
    std::process::Command::new("sh").args(["-c", &stop]).status().unwrap();
    let found = faults(&home);
    server.kill().and_then(|()| server.wait()).unwrap();
    assert!(
        found["locks"].contains(&format!("process {} (annal, stopped)", server.id())),
        "{found:?}"
    );
}
