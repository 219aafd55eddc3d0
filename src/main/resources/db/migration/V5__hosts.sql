-- Hosts belong to no job. topology and bindings are JSON documents.
create table host (
    name        varchar(128) primary key,
    topology    varchar not null,
    bindings    varchar not null,
    reported_at timestamp with time zone not null
);
create index host_by_age on host (reported_at);
