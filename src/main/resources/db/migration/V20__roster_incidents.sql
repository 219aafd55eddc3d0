-- What cost a roster's runs time. Incidents that are still open are kept in the roster's head.
create table roster_incident (
    job      varchar(128) not null references job (name) on delete cascade,
    number   bigint not null,
    document varchar not null,
    primary key (job, number)
);
