-- Run once by psql, as a superuser, with the two passwords in its environment.
\getenv temporal TEMPORAL_PASSWORD
\getenv store STORE_PASSWORD
create role temporal login password :'temporal';
create role rowbell login password :'store';
create database temporal owner temporal;
create database temporal_visibility owner temporal;
create database rowbell owner rowbell encoding 'UTF8' template template0;
revoke connect on database temporal, temporal_visibility, rowbell from public;
