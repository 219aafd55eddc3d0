-- The browsers that are signed in to the console. A row is no credential: the cookie is signed with a token.
-- expiry is in seconds of the epoch.
create table sign_in (
    id     varchar(36) primary key,
    expiry bigint not null
);
