//! Modules depend one way, in the order in which `src/lib.rs` declares them.

use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension != "rs") => Vec::new(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The first module of `later` that the code in `source` names, leaving out comments and tests.
fn reaches<'a>(source: &str, later: &[&'a str]) -> Option<&'a str> {
    let lines = source.lines().take_while(|line| *line != "#[cfg(test)]");
    let code: String = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    assert!(!code.contains("crate::{"), "import each module on a line of its own");
    later.iter().copied().find(|module| code.contains(&format!("crate::{module}::")))
}

#[test]
fn each_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let declared = |line: &'static str| line.strip_prefix("pub mod ")?.strip_suffix(';');
    let modules: Vec<_> = include_str!("../src/lib.rs").lines().filter_map(declared).collect();
    assert_eq!(modules.first(), Some(&"error"));
    for (position, module) in modules.iter().enumerate() {
        for file in sources(&root.join(module)) {
            let source = std::fs::read_to_string(&file).unwrap();
            assert_eq!(reaches(&source, &modules[position + 1..]), None, "in {}", file.display());
        }
    }
}

#[test]
fn a_use_of_a_later_module_is_seen() {
    assert_eq!(reaches("use crate::gan::Plan;", &["nn", "gan"]), Some("gan"));
}
