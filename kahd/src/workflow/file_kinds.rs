//! What a file is for, as far as its path says. These are conventions, so they only flag and never block.

const SOURCE_EXTENSIONS: [&str; 27] = [
    "c", "cc", "cjs", "cpp", "cs", "dart", "ex", "exs", "go", "h", "hpp", "java", "js", "jsx",
    "kt", "lua", "mjs", "php", "py", "rb", "rs", "scala", "sh", "swift", "ts", "tsx", "vue",
];
const TEST_FOLDERS: [&str; 7] = [
    "test",
    "tests",
    "__tests__",
    "spec",
    "specs",
    "e2e",
    "testdata",
];

/// Files that decide which tests run, by the start of their names.
const TEST_SETTINGS: [&str; 23] = [
    ".coveragerc",
    ".gitlab-ci.",
    ".mocharc.",
    ".nycrc",
    ".pre-commit-config.",
    ".pytest.",
    ".rspec",
    ".travis.",
    "azure-pipelines.",
    "bitbucket-pipelines.",
    "conftest.py",
    "cypress.config.",
    "jenkinsfile",
    "jest.config.",
    "jest.setup.",
    "karma.conf.",
    "nextest.toml",
    "noxfile.py",
    "phpunit.xml",
    "playwright.config.",
    "pytest.",
    "tox.ini",
    "vitest.",
];
const CI_FOLDERS: [&str; 5] = [
    ".github/workflows/",
    ".github/actions/",
    ".circleci/",
    ".buildkite/",
    ".ci/",
];

/// Files that hold test settings among many others.
const BUILD_SETTINGS: [&str; 11] = [
    "build.gradle",
    "cargo.toml",
    "cmakelists.txt",
    "composer.json",
    "justfile",
    "makefile",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "vite.config.",
];

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_named_like(path: &str, starts: &[&str]) -> bool {
    let name = name_of(path).to_lowercase();
    starts.iter().any(|start| name.starts_with(start))
}

fn has_extension(path: &str, extensions: &[&str]) -> bool {
    match name_of(path).rsplit_once('.') {
        Some((_, extension)) => extensions.contains(&extension),
        None => false,
    }
}

pub fn is_source(path: &str) -> bool {
    has_extension(path, &SOURCE_EXTENSIONS)
}

/// TypeScript counts too.
pub fn is_javascript(path: &str) -> bool {
    has_extension(path, &["js", "cjs", "mjs", "jsx", "ts", "tsx"])
}

/// Any file in a folder of tests, or source code with a name like `test_a.py` or `ATest.java`.
pub fn is_test(path: &str) -> bool {
    let lower = path.to_lowercase();
    let is_in_test_folder = lower
        .split('/')
        .rev()
        .skip(1)
        .any(|folder| TEST_FOLDERS.contains(&folder));
    let has_test_word = name_of(&lower)
        .split(['.', '_', '-'])
        .any(|word| ["test", "tests", "spec"].contains(&word));
    let stem = name_of(path).split('.').next().unwrap_or_default();
    let has_test_suffix = ["Test", "Tests", "Spec"]
        .iter()
        .any(|suffix| stem.ends_with(suffix));
    is_in_test_folder || (is_source(path) && (has_test_word || has_test_suffix))
}

pub fn is_test_settings(path: &str) -> bool {
    is_named_like(path, &TEST_SETTINGS) || CI_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

pub fn is_build_settings(path: &str) -> bool {
    is_named_like(path, &BUILD_SETTINGS)
}
