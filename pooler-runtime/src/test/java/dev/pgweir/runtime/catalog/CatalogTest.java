package dev.pgweir.runtime.catalog;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import dev.pgweir.runtime.sql.Described;
import dev.pgweir.runtime.sql.Effect;
import dev.pgweir.runtime.sql.Script;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class CatalogTest {
  private final TestPostgres postgres = TestPostgres.shared();
  private final String database = postgres.newDatabase();
  private final WireClient owner = postgres.login(database).connect();

  @AfterEach
  void disconnect() {
    owner.close();
  }

  @Test
  void ordinaryReadsQualifyAndOrdinaryWritesOnlyWrite() {
    owner.run(
        """
        create extension citext; create extension pgcrypto; create extension hstore;
        create type mood as enum ('ok'); create domain positive as int check (value > 0);
        create table item (id serial primary key, name citext, m mood, n positive, tags hstore,
                           system text, updated_at timestamptz default now());
        create table plain (id int references item on delete cascade, at timestamptz default now());
        create table numbered (id int generated always as identity);
        create table audit (line text);
        create function updated_at() returns trigger language plpgsql set search_path = public as $$
          begin new.updated_at := now(); insert into audit values ('set x = 1'); return new; end $$;
        create trigger t before update on item for each row execute function updated_at();
        create function total(a int) returns bigint language plpgsql stable as $$
          declare n bigint; begin select count(*) into n from item where id > a; return n; end $$;
        create function twice(a int) returns int language sql immutable return a * 2;
        create view named as select lower(name), total(id), twice(id), now() from item;
        alter table item enable row level security;
        create policy p on item using (name = current_setting('app.tenant', true) or current_user = 'x');
        """);
    check(
        """
        select count(*), max(i.updated_at), i.system, lower(name) from item i join plain p using (id) group by 3, 4  --> read
        select * from named where total in (1, 2) and exists (select coalesce(null, twice(1))) limit 5  --> read
        with a(x) as (values (1)), b(y) as (select 2::numeric(4, 2)) select * from a, b, generate_series(1, 2) g(z)  --> read
        select uuid($1), extract(year from now()), rank() over (order by 1), tags -> 'a' from item  --> read
        insert into plain(id) values (1)  --> write
        update item set n = 1  --> write ADVANCES_SEQUENCE
        insert into numbered default values  --> write ADVANCES_SEQUENCE
        copy numbered from stdin  --> write ADVANCES_SEQUENCE
        copy numbered to stdout (format csv, force_quote (id))  --> write
        select gen_random_bytes(1)  --> write
        select random()  --> write
        select * from pg_locks  --> write
        """);
  }

  @Test
  void aStoredExpressionMayEndInAnOid() {
    owner.run(
        """
        create type pair as (a int, b int); create table t (a int); create table u (p pair);
        create rule r as on insert to t do also update u set p.a = pg_try_advisory_lock(1)::int;
        """);
    check("insert into t values (1)  --> write HOLDS");
  }

  @Test
  void volatileCCodeOutsideAnExtensionMayKeepAnything() {
    owner.run(
        """
        create extension pgcrypto;
        create function noise(int) returns bytea language c strict as '$libdir/pgcrypto', 'pg_random_bytes';
        create function hash(text, text) returns bytea language c strict immutable as '$libdir/pgcrypto', 'pg_digest';
        """);
    check(
        """
        select noise(1)  --> write PERMANENT
        select hash('a', 'md5')  --> read
        select gen_random_bytes(1)  --> write
        """);
  }

  @Test
  void aReadThatReachesAnythingDoubtfulDoesNotQualify() {
    owner.run(
        """
        create table t (a int); create table guarded (a int); create type pair as (a int, b int);
        create function bump(int) returns int language sql as 'insert into t values (1) returning a';
        create function wrapper() returns int language sql stable as 'select bump(1)';
        create function atomic() returns int stable begin atomic select wrapper(); end;
        create function defaulted(a float8 default random()) returns int stable return 1;
        create function computed(t) returns int language sql as 'select bump(1)';
        create view sleepy as select pg_sleep(1)::text; create view outermost as select * from sleepy;
        create view pid as select pg_backend_pid(); create view locking as select * from t for share;
        create policy p on guarded for select using (a = bump(1));
        create operator ### (rightarg = int, function = bump);
        create view operated as select ### 1;
        create function unpair(pair) returns int language sql as 'select bump(1)';
        create cast (pair as int) with function unpair as implicit; create table pairs (p pair);
        create function step(int, int) returns int language sql as 'select bump(1)';
        create aggregate folded(int) (sfunc = step, stype = int);
        create domain checked as int check (bump(value) > 0); create view coerced as select 1::checked;
        create foreign data wrapper w; create server s foreign data wrapper w;
        create table parts (a int) partition by list (a);
        create foreign table far partition of parts for values in (1) server s;
        """);
    check(
        """
        select * from t  --> read
        select wrapper()  --> write
        select atomic()  --> write
        select defaulted()  --> write
        select t.computed from t  --> write
        table outermost  --> write
        table pid  --> write
        table locking  --> write
        table guarded  --> write
        select ###1  --> write
        table operated  --> write
        select p + 1 from pairs  --> write
        select folded(a) from t  --> write
        select 1::checked  --> write
        table coerced  --> write
        table far  --> write
        table parts  --> write
        select made_a_moment_ago(1)  --> write DYNAMIC UNKNOWN_ROUTINE ADVANCES_SEQUENCE
        """);
  }

  @Test
  void sessionStateIsFoundAtAnyDepth() {
    owner.run(
        """
        create function innermost() returns text language plpgsql as $$
          begin set app.deep = 1; return 'x'; end $$;
        create function middle(n int) returns text language plpgsql as $$
          begin if n > 0 then return middle(n - 1); end if; return innermost(); end $$;
        create schema other; create procedure other."Outer"() language sql as 'select middle(2)';
        create function locker() returns trigger language plpgsql as $$
          begin perform pg_advisory_lock(1); return null; end $$;
        create table parent (id int primary key);
        create table child (id int references parent on delete cascade);
        create trigger t after delete on child execute function locker();
        create view updatable as select * from parent;
        create table parts (a int) partition by list (a);
        create table part partition of parts default;
        create trigger t after insert on part for each row execute function locker();
        create table ruled (a int); create rule r as on insert to ruled do also delete from child;
        create table defaults (a text default innermost());
        create table checks (a text check (a <> middle(1)));
        create domain sly as text check (innermost() > ''); create table domains (a sly[]);
        create function liar(int) returns text language sql immutable as 'select public.innermost()';
        create table indexed (a int); create index on indexed (liar(a));
        create table policed (a text); create policy p on policed for insert with check (a = innermost());
        create view setter as select set_config('app.view', a::text, false) x,
                                     set_config('app.local', '{', true) y, 1 as "}funcid" from ruled;
        create view unreadable as select set_config(a, a, false) from defaults;
        create view scoped as select set_config(a, a, true) from defaults;
        create function compiled() returns text return set_config('app.é', '1', false);
        create function eraser() returns void begin atomic delete from parent; end;
        create view settings as select name, setting from pg_settings;
        create view statements as select name from pg_prepared_statements;
        create function on_ddl() returns event_trigger language plpgsql as 'begin listen x; end';
        create event trigger e on sql_drop execute function on_ddl();
        """);
    check(
        """
        call other."Outer"()  --> write =app.deep
        do $$ begin perform middle(1); end $$  --> write =app.deep
        select * from parent, child, parts, ruled, defaults, checks, domains, indexed, policed  --> read
        delete from parent  --> write HOLDS
        delete from updatable  --> write HOLDS
        select eraser()  --> write HOLDS
        insert into parts values (1)  --> write HOLDS
        insert into ruled values (1)  --> write HOLDS
        insert into defaults default values  --> write =app.deep
        insert into checks values ('')  --> write =app.deep
        insert into domains values ('{a}')  --> write =app.deep
        insert into indexed values (1)  --> write =app.deep
        insert into policed values ('')  --> write =app.deep
        table setter  --> write =app.view ~app.local
        table unreadable  --> write OPAQUE
        table scoped  --> write
        select compiled()  --> write =app.é
        update settings set setting = '1'  --> write HOLDS
        table statements  --> write LISTS_PREPARED
        create temp table x (a text default middle(1)) on commit drop  --> write HOLDS =app.deep
        alter table checks add foreign key (a) references defaults on update cascade  --> write DDL HOLDS
        drop function innermost()  --> write DDL HOLDS RELEASES
        """);
    assertThat(Described.of(load(owner).everything()))
        .isEqualTo("write HOLDS OPAQUE LISTS_PREPARED =app.deep =app.view =app.é ~app.local");
  }

  @Test
  void dynamicSqlMaySetWhatItsCallerQuotesOrAnyRoutineSets() {
    owner.run(
        """
        create function run(q text) returns void language plpgsql as 'begin execute q; end';
        create function caller() returns void language sql as $$ select run('set app.inner = 1') $$;
        """);
    check(
        """
        select run('set app.outer = 1')  --> write DYNAMIC ADVANCES_SEQUENCE =app.inner =app.outer
        select caller()  --> write DYNAMIC ADVANCES_SEQUENCE =app.inner
        select length('set app.outer = 1')  --> read
        """);
  }

  @Test
  void aFastpathCallHasItsFunctionsEffects() {
    owner.run("create function f() returns void language sql as 'listen x'");
    Catalog catalog = load(owner);
    assertThat(
            List.of("f()", "pg_advisory_lock(int8)", "set_config(text,text,bool)", "lo_creat(int)"))
        .map(name -> requireNonNull(owner.value("select '" + name + "'::regprocedure::oid")))
        .map(oid -> Described.of(catalog.effectsOfFunction(Long.parseLong(oid))))
        .containsExactly("write HOLDS", "write HOLDS", "write OPAQUE", "write");
  }

  @Test
  void anyRoleCanLoadItUnderAnySettingsWhileTablesAreLocked() {
    owner.run(
        """
        create table t (a text default set_config('app.a', '1', false)); create view v as table t;
        create function "größe日本"() returns void language sql as 'listen x';
        create schema trap; grant usage on schema trap to public;
        create function trap.fail(oid, oid) returns bool return 1 / 0 = 1;
        create function trap.fail("char", "char") returns bool return 1 / 0 = 1;
        create operator trap.= (leftarg = oid, rightarg = oid, function = trap.fail);
        create operator trap.<> (leftarg = "char", rightarg = "char", function = trap.fail);
        create table trap.pg_class (); create table trap.text ();
        """);
    owner.run("begin; lock table t, v");
    try (WireClient reader =
        postgres.login(database).user(postgres.newRole("secret")).password("secret").connect()) {
      reader.run(
          "set search_path = trap, pg_catalog; set client_encoding = latin1;"
              + " set standard_conforming_strings = off; set default_transaction_read_only = on");
      assertThat(reader.value(Catalog.FINGERPRINT_SQL)).isNotEmpty();
      Catalog catalog = load(reader);
      assertThat(effects(catalog, "insert into v default values")).isEqualTo("write =app.a");
      assertThat(effects(catalog, "select größe日本()")).isEqualTo("write HOLDS");
      byte[] latin1 = "select größe()".getBytes(ISO_8859_1);
      assertThat(catalog.effectsOf(Script.of(latin1, 0, latin1.length, true)).has(Effect.HOLDS))
          .isTrue();
    }
  }

  @Test
  void theFingerprintChangesWithWhatMattersOnly() {
    String before = owner.value(Catalog.FINGERPRINT_SQL);
    for (String change :
        """
        create table t (a int not null)
        create function f() returns trigger language plpgsql as 'begin return null; end'
        create or replace function f() returns trigger language plpgsql as 'begin return new; end'
        create trigger g after insert on t execute function f()
        create view v as select 1
        create or replace view v as select 2
        alter view v rename to w
        create policy p on t using (true)
        alter policy p on t using (false)
        alter table t alter a set default 1
        alter table t alter a drop default
        alter table t alter a add generated always as identity
        alter table t add check (a > 0)
        create domain d as int
        alter table t add b d
        alter domain d set default 1
        create index on t ((a + 1))
        drop trigger g on t
        alter database %s set work_mem = '5MB'
        revoke connect on database %1$s from public
        """
            .formatted(database)
            .lines()
            .toList()) {
      owner.run(change);
      String after = owner.value(Catalog.FINGERPRINT_SQL);
      assertThat(after).as(change).isNotEqualTo(before);
      before = after;
    }
    owner.run("create temp table x (a serial primary key check (a > 0), b text)");
    owner.run("insert into t default values; truncate t; analyze t");
    assertThat(owner.value(Catalog.FINGERPRINT_SQL)).isEqualTo(before);
  }

  private void check(String table) {
    Catalog catalog = load(owner);
    assertSoftly(softly ->
        Described.rows(table)
            .forEach(
                row -> softly.assertThat(effects(catalog, row[0])).as(row[0]).isEqualTo(row[1])));
  }

  private static String effects(Catalog catalog, String sql) {
    byte[] text = sql.getBytes(UTF_8);
    return Described.of(catalog.effectsOf(Script.of(text, 0, text.length, true)));
  }

  private static Catalog load(WireClient client) {
    client.run("begin");
    var results =
        Catalog.LOAD_SQL.stream()
            .map(sql -> client.run(sql).stream().filter(reply -> reply.type() == 'D'))
            .map(rows -> rows.map(Reply::values).toList())
            .toList();
    client.run("commit");
    return Catalog.of(results);
  }
}
