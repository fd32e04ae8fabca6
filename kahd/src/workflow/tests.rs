pub mod fixtures;
mod gates;
mod not_passed;
mod prompts;
mod properties;
mod roles;
mod table;
