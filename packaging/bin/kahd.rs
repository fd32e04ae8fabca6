fn main() -> std::process::ExitCode {
    kahd::main()
}
