mod fixtures;
mod properties;
mod table;
