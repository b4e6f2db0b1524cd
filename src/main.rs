mod alarm;
mod journal;
mod store;

fn main() {}
