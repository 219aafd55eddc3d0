-- The settings that an operator has changed, and that the job's own declarations therefore leave alone.
create table ordered_setting (
    job     varchar(128) not null references job (name) on delete cascade,
    feature varchar(32) not null,
    name    varchar(64) not null,
    primary key (job, feature, name)
);
