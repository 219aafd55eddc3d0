-- The SHA-256 of the request's body. Null for a key from before this column.
alter table idempotency_key add column digest varchar(64);
