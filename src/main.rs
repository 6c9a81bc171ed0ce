fn main() -> std::process::ExitCode {
    perfhound::cli::main()
}
