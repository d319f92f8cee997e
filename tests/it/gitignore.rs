//! The files of a tree are those that git lists. The tests in `against_git` need git, and ask it.

use std::collections::BTreeSet;

use crate::cli::Home;

/// The files that a scan of `dir` finds. None of them may be binary or a secret.
fn scanned(home: &Home, dir: &str) -> BTreeSet<String> {
    let reply = home.json_in(dir, "context generate --path . --dry-run");
    let paths = reply["plan"].as_array().unwrap().iter().map(|call| call["path"].as_str().unwrap());
    paths.filter(|path| home.path(dir).join(path).is_file()).map(String::from).collect()
}

fn touch(home: &Home, dir: &str, paths: &str) {
    paths.split(' ').for_each(|path| home.write(&format!("{dir}/{path}"), "text"));
}

fn joined(paths: BTreeSet<String>) -> String {
    Vec::from_iter(paths).join(" ")
}

#[test]
fn git_s_settings_and_their_includes_are_followed() {
    let home = Home::new();
    home.write(".gitconfig", "[includeIf \"gitdir:~/work/\"]\n\tpath = work.inc\n");
    home.write("work.inc", "[Core] excludesFile = \"~/my ignore\" ; mine\r\n");
    home.write("my ignore", "*.local\n*.{txt,md}\n");
    for dir in ["work/a", "play/a"] {
        home.write(&format!("{dir}/.git/config"), "[core]\n\tignorecase\n");
        home.write(&format!("{dir}/.git/info/exclude"), "BUILD/\n");
        touch(&home, dir, "a.LOCAL b.txt build/c");
    }
    assert_eq!(joined(scanned(&home, "work/a")), "b.txt");
    assert_eq!(joined(scanned(&home, "play/a")), "a.LOCAL b.txt");
}

#[test]
fn damaged_files_of_git_s_keep_out_no_less() {
    let home = Home::new();
    home.write(
        "a/.git/config",
        "[include]\npath = config\npath = config\n= [\n[core]\nexcludesfile = list",
    );
    home.write("a/.git/index", b"DIRC\0\0\0\x02\xff\xff\xff\xff and then no entries at all");
    home.write("a/list", "private");
    touch(&home, "a", "private");
    assert_eq!(joined(scanned(&home, "a")), "list");
}

mod against_git {
    use super::*;

    fn git(home: &Home, dir: &str, line: &str) -> String {
        let mut git = std::process::Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path(""));
        git.args(["-c", "user.name=a", "-c", "user.email=a@example.com"]);
        git.args(["-c", "protocol.file.allow=always"]).args(shlex::split(line).unwrap());
        let output = git.current_dir(home.path(dir)).output().expect("this test needs git");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Git lists a nested repository as one entry, so it is asked again in there.
    fn listed(home: &Home, dir: &str) -> BTreeSet<String> {
        let mut files = BTreeSet::new();
        for path in git(home, dir, "ls-files -zco --exclude-standard").split_terminator('\0') {
            let path = path.trim_end_matches('/');
            let kind = home.path(dir).join(path).symlink_metadata().unwrap();
            if kind.is_dir() {
                let inner = listed(home, &format!("{dir}/{path}"));
                files.extend(inner.iter().map(|inner| format!("{path}/{inner}")));
            } else if kind.is_file() {
                files.insert(path.into());
            }
        }
        files
    }

    #[track_caller]
    fn check(home: &Home, dir: &str, expected: &str) {
        assert_eq!(joined(listed(home, dir)), expected, "git");
        assert_eq!(joined(scanned(home, dir)), expected);
    }

    #[test]
    #[ignore = "needs git"]
    fn each_source_of_settings_overrules_those_before() {
        let home = Home::new();
        git(&home, "", "init -b topic/one repo");
        git(&home, "repo", "remote add origin /srv/team/shop");
        let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
        touch(&home, "repo", &names.join(" "));
        for name in names {
            home.write(&format!("{name}.list"), name);
            home.write(&format!("{name}.inc"), format!("[core]\nexcludesFile = ~/{name}.list"));
        }
        let all_but = |name| names.join(" ").replace(name, "").trim().replace("  ", " ");
        home.write(".config/git/ignore", "a");
        check(&home, "repo", &all_but("a"));
        for (name, setting) in [
            ("b", "--global include.path b.inc"),
            ("c", "--global includeIf.gitdir/i:REPO/.path c.inc"),
            ("d", "--global includeIf.onbranch:topic/.path d.inc"),
            ("e", "--global includeIf.hasconfig:remote.*.url:/srv/team/**.path e.inc"),
            ("e", "--global includeIf.gitdir:./other/.path a.inc"),
            ("f", "--global includeIf.gitdir:./repo/.path f.inc"),
            ("g", "core.excludesFile ../g.list"),
            ("g", "extensions.worktreeConfig true"),
            ("h", "--worktree core.excludesFile ~/h.list"),
        ] {
            git(&home, "repo", &format!("config {setting}"));
            check(&home, "repo", &all_but(name));
        }
    }

    #[test]
    #[ignore = "needs git"]
    fn a_tracked_file_is_not_ignored_whatever_the_form_of_the_index() {
        for (format, form) in [
            ("sha1", "--index-version 2"),
            ("sha1", "--index-version 4"),
            ("sha1", "--skip-worktree b.log"),
            ("sha1", "--split-index"),
            ("sha256", "--index-version 2"),
        ] {
            let home = Home::new();
            git(&home, "", &format!("init --object-format {format} repo"));
            git(&home, "repo", "config splitIndex.maxPercentChange 100");
            home.write("repo/.git/info/exclude", "*.log\nout/\n");
            let long = format!("out/{}", "n".repeat(200));
            touch(&home, "repo", &format!("a.log b.log c.log d.log {long} out/new out/x/kept"));
            git(&home, "repo", &format!("add -f a.log b.log {long} out/x/kept"));
            git(&home, "repo", &format!("update-index {form}"));
            git(&home, "repo", "rm -f --cached a.log");
            git(&home, "repo", "add -f c.log");
            check(&home, "repo", &format!("b.log c.log {long} out/x/kept"));
        }
    }

    #[test]
    #[ignore = "needs git"]
    fn submodules_worktrees_and_nested_repositories_have_their_own_rules() {
        let home = Home::new();
        for dir in ["lib", "repo", "repo/nested", "repo/hidden"] {
            git(&home, "", &format!("init {dir}"));
            git(&home, dir, "commit --allow-empty -m first");
        }
        git(&home, "repo", "worktree add ../fix");
        git(&home, "repo", "submodule add ../lib sub");
        home.write("repo/.git/info/exclude", "outer\nhidden\nsub\n");
        home.write("repo/.git/modules/sub/info/exclude", "inner");
        home.write("repo/nested/.git/info/exclude", "inner");
        home.write("fix/.git", "gitdir: ../repo/.git/worktrees/fix\n");
        for dir in ["repo", "repo/sub", "repo/nested", "repo/hidden", "fix"] {
            touch(&home, dir, "inner outer");
        }
        check(&home, "repo", ".gitmodules inner nested/outer sub/outer");
        check(&home, "repo/sub", "outer");
        check(&home, "fix", "inner");
    }

    #[cfg(unix)]
    #[test]
    #[ignore = "needs git"]
    fn a_gitignore_may_have_a_byte_order_mark_and_may_not_be_a_link() {
        let home = Home::new();
        git(&home, "", "init repo");
        home.write("repo/.gitignore", "\u{feff}a\r\nb  \r\n");
        home.write("list", "c");
        touch(&home, "repo", "a b dir/c");
        std::os::unix::fs::symlink(home.path("list"), home.path("repo/dir/.gitignore")).unwrap();
        check(&home, "repo", ".gitignore dir/c");
    }

    #[cfg(target_os = "linux")]
    fn random_patterns(random: &mut fastrand::Rng) -> String {
        const PARTS: &[&str] = &[
            "a",
            "b",
            "A",
            "ab",
            "*",
            "**",
            "?",
            "*.c",
            "*.C",
            "a*",
            "*b",
            "a.?",
            "[ab]",
            "[!a]",
            "[a-b]*",
            "[[:upper:]]",
            "{a,b}",
            "\\#a",
            "#a",
            "\\!a",
            "a\\ ",
            "\\*",
            "[",
            "é",
            "a\\",
        ];
        let mut pick = |options: &[&'static str]| *random.choice(options).unwrap();
        let mut lines = String::new();
        for _ in 0..3 {
            lines.extend([pick(&["", "", "!"]), pick(&["", "", "/"]), pick(PARTS)]);
            while pick(&["", "", "/"]) == "/" {
                lines.extend(["/", pick(PARTS)]);
            }
            lines.extend([pick(&["", "", "", "/", " "]), pick(&["\n", "\n", "\r\n"])]);
        }
        lines
    }

    #[cfg(target_os = "linux")]
    #[test]
    #[ignore = "needs git"]
    fn random_patterns_keep_the_files_that_git_keeps() {
        const NAMES: &[&str] =
            &["a", "b", "A", "ab", "a.c", "B.C", "{a,b}", "#a", "!a", "a ", "*", "é"];
        for seed in 0..6 {
            let mut random = fastrand::Rng::with_seed(seed);
            let home = Home::new();
            git(&home, "", "init repo");
            git(&home, "repo", &format!("config core.ignorecase {}", seed % 2));
            let mut written = 0;
            // Each case has a folder, so that one run of each program covers many.
            for case in 0..60 {
                for folder in ["", "a/", "a/b/", "ab/"] {
                    let folder = format!("repo/{case}/{folder}");
                    if random.u8(..3) > 0 {
                        home.write(&format!("{folder}.gitignore"), random_patterns(&mut random));
                    }
                    for name in NAMES.iter().filter(|_| random.bool()) {
                        if !["a/", "a/b/", "ab/"]
                            .iter()
                            .any(|dir| format!("{folder}{name}/") == format!("repo/{case}/{dir}"))
                        {
                            home.write(&format!("{folder}{name}"), "text");
                            written += 1;
                        }
                    }
                }
            }
            let (ours, gits) = (scanned(&home, "repo"), listed(&home, "repo"));
            assert!((written / 4..written).contains(&gits.len()), "{} of {written}", gits.len());
            assert_eq!(Vec::from_iter(ours.symmetric_difference(&gits)), [""; 0], "seed {seed}");
        }
    }
}
