#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| memmount_fuzz::check_path(input));
