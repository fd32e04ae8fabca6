fn main() -> std::process::ExitCode {
    kahctl::main()
}
