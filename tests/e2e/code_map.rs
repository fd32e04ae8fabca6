//! `docs/code-map.md` against the source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn code_map() -> String {
    std::fs::read_to_string(root().join("docs/code-map.md")).unwrap()
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else {
        let is_rust = path.is_file() && path.extension().is_some_and(|end| end == "rs");
        return Vec::from_iter(is_rust.then(|| path.to_owned()));
    };
    let files = entries.map(|entry| rust_files(&entry.unwrap().path()));
    files.flatten().collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    let regex = Regex::new(pattern).unwrap();
    let found = regex.captures_iter(text);
    found.map(|groups| groups[1].to_owned()).collect()
}

/// The other top-level modules that a module names, its tests included.
fn imports(source: &Path, module: &str) -> BTreeSet<String> {
    let mut files = rust_files(&source.join(module));
    files.extend(rust_files(&source.join(format!("{module}.rs"))));
    let mut modules = BTreeSet::new();
    for file in files {
        let text = std::fs::read_to_string(file).unwrap();
        modules.extend(captures(r"crate::(\w+)", &text));
        for list in captures(r"crate::\{([^}]*)\}", &text) {
            modules.extend(captures(r"(?:^|,)\s*(\w+)", &list));
        }
    }
    modules.remove(module);
    modules
}

#[test]
fn each_module_uses_what_the_map_says_and_only_what_stands_above_it() {
    let map = code_map();
    for package in ["kahd", "kahctl"] {
        let source = root().join(package).join("src");
        let (_, section) = map.split_once(&format!("## {package}\n")).unwrap();
        let section = section.split("\n## ").next().unwrap();

        let mut above = BTreeSet::new();
        for row in section.lines().filter(|line| line.starts_with("| `")) {
            let cells: Vec<_> = row.split('|').map(str::trim).collect();
            let module = cells[1].trim_matches('`');
            let imported = imports(&source, module);
            assert!(imported.is_subset(&above), "{module} uses {imported:?}");
            if cells[4] != "all" {
                let listed = BTreeSet::from_iter(captures(r"`(\w+)`", cells[4]));
                assert_eq!(imported, listed, "{package}: {module}");
            }
            above.insert(module.to_owned());
        }
        let library = std::fs::read_to_string(source.join("lib.rs")).unwrap();
        let declared = BTreeSet::from_iter(captures(r"mod (\w+);", &library));
        assert_eq!(above, declared, "{package}");
    }
}

#[test]
fn each_file_that_the_map_names_exists() {
    let files = captures(r"`(kah[\w-]*/src/[\w/]+\.rs)`", &code_map());
    assert!(files.len() > 10);
    for file in files {
        assert!(root().join(&file).is_file(), "{file}");
    }
}

#[test]
fn the_daemon_names_no_client_outside_its_migration() {
    let mut clients = vec!["copilot".to_owned(), "qwen".to_owned()];
    let list = std::fs::read_to_string(root().join("kahctl/src/clients/mod.rs")).unwrap();
    clients.extend(captures(r"&(\w+)::[A-Z]", &list));
    assert!(clients.contains(&"claude".to_owned()));

    let mut files = rust_files(&root().join("kahd/src"));
    files.retain(|file| !file.iter().any(|part| part == "migration"));
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let text = text.to_lowercase();
        for client in &clients {
            assert!(!text.contains(client), "{} names {client}", file.display());
        }
    }
}
