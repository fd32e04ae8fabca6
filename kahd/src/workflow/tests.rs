pub mod fixtures;
mod gates;
mod prompts;
mod properties;
mod roles;
mod table;
