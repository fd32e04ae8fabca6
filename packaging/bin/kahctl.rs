fn main() -> std::process::ExitCode {
    kahctl::main(include!("../service/template.rs"))
}
