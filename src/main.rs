fn main() -> std::process::ExitCode {
    azdrift::run()
}
