package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class ScriptTest {
  @Test
  void onlyOnePlainReadHasNoEffect() {
    check(
        """
        SELECT abalance FROM pgbench_accounts WHERE aid = $1;  --> read
        ;; (select 1) union (values (2)) ;  --> read
        WITH t AS (SELECT count(*), lower(a), now() FROM x JOIN y USING (id)) TABLE t  --> read
        select 'insert into t', "update", $a$ ; set a.b = 1 $a$ /* /* ; */ listen x */ -- ; load 'x'  --> read
        select substring(a from 1 for 2), load, set, listen, execute from t  --> read
        select 1; select 2  --> write
        /* nothing */  --> write
        select * from t for update  --> write
        select * from t for no key update skip locked  --> write
        select * from t FOR KEY SHARE  --> write
        with d as (delete from t returning *) select * from d  --> write
        with u as (update t set a = 1 returning *) select * from u  --> write
        explain select 1  --> write
        select pg_sleep(1)  --> write
        select pg_catalog.pg_backend_pid ()  --> write
        select txid_current()  --> write
        select pg_advisory_xact_lock(1)  --> write
        select 'now'::timestamptz  --> read TIME_LITERAL
        select date ' Tomorrow 10:00'  --> read TIME_LITERAL
        select 'nowhere'  --> read
        """);
  }

  @Test
  void everySpellingOfSetNamesItsSettings() {
    check(
        """
        SET Work_Mem TO '1MB'  --> write =work_mem
        set session "App"."Tenant"=-1  --> write =app.tenant
        set "app.tenant" from current  --> write =app.tenant
        set U&"app.\\0074" = 1; set U&"app.!0075" UESCAPE '!' = 1  --> write =app.t =app.u
        set local app.tenant = 1  --> write ~app.tenant
        set local.a = 1; set session.b = 1; set role.c to 1; set transaction.d = 1  --> write =local.a =role.c =session.b =transaction.d
        set role alice  --> write =role
        set session role none  --> write =role
        set role to alice  --> write =role
        set session authorization alice  --> write =role =session_authorization
        set session session authorization default  --> write =role =session_authorization
        set local session authorization alice  --> write ~role ~session_authorization
        set time zone 'UTC'; set names 'LATIN1'; set schema 's'; set xml option content  --> write =client_encoding =search_path =timezone =xmloption
        set session characteristics as transaction isolation level serializable, read only  --> write =default_transaction_isolation =default_transaction_read_only
        set transaction read only; set transaction_isolation = 'serializable'; set constraints all deferred  --> write
        reset role; reset time zone; reset a.b; reset transaction isolation level  --> write =a.b =role =timezone
        set seed = 0.5  --> write PERMANENT
        update t set role = 1  --> write
        alter role r set work_mem = '1MB'  --> write DDL
        """);
  }

  @Test
  void setConfigIsReadByItsFirstAndThirdArguments() {
    check(
        """
        select pg_catalog.set_config('search_path', '', false)  --> write =search_path
        select set_config('App.T'::text, f(a, b), $2)  --> write =app.t
        select set_config(E'app.\\x74', $1, true)  --> write ~app.t
        select set_config($1, $2, true), set_config('a.' || $3, array[1, 2]::text, 't')  --> write
        select set_config($1, $2, false)  --> write OPAQUE
        select set_config('a.' || k, v, false) from t  --> write OPAQUE
        select set_config('a.b'::varchar(2), v, false) from t  --> write OPAQUE
        select set_config('a.b', v, true and false)  --> write =a.b
        select set_config('a.b', set_config('c.d', '1', true), false)  --> write =a.b ~c.d
        select "set_config"('seed', '0.1', true)  --> write PERMANENT
        select set_config('no such''name', '', false)  --> write
        """);
  }

  @Test
  void stateThatStaysOnABackendIsTold() {
    check(
        """
        create temp table t (a int)  --> write HOLDS
        create temporary table t (a int) on commit drop  --> write
        create table t (a int default pg_try_advisory_lock(1)::int)  --> write DDL HOLDS
        select 1 into temp t  --> write HOLDS
        select 1into t  --> write DDL HOLDS
        declare c cursor with hold for select 1  --> write HOLDS
        declare c cursor for select 1  --> write
        listen x  --> write HOLDS
        unlisten *; close all; discard temp  --> write RELEASES
        select pg_try_advisory_lock_shared(1)  --> write HOLDS
        select (1).pg_advisory_lock  --> write HOLDS
        select pg_advisory_unlock_all()  --> write RELEASES
        update pg_catalog.pg_settings set setting = '1' where name = $1  --> write HOLDS
        drop table t  --> write DDL RELEASES
        commit prepared 'x'  --> write DDL
        truncate t; vacuum t; analyze t; prepare transaction 'x'  --> write
        load 'plpgsql'  --> write PERMANENT
        select setseed(0)  --> write PERMANENT
        select pg_create_logical_replication_slot('s', 'p', true)  --> write PERMANENT
        select pg_create_physical_replication_slot('s', temporary => true)  --> write PERMANENT
        select pg_create_logical_replication_slot('s', 'p', false)  --> write
        select nextval('s'), lastval()  --> write ADVANCES_SEQUENCE READS_SEQUENCE
        table pg_prepared_statements  --> write LISTS_PREPARED
        create function f() returns void as $$ load 'x'; set a.b = 1 $$ language sql  --> write DDL HOLDS =a.b
        create view v as select setseed(0); grant execute on function setseed(float8) to r  --> write DDL HOLDS
        create table t as select setseed(0)  --> write DDL HOLDS PERMANENT
        prepare p as select setseed(0)  --> write
        """);
  }

  @Test
  void bodiesOfDoBlocksAreRead() {
    check(
        """
        do $$ begin if a then set app.a = 1; else set local app.b to 2; end if; end $$  --> write =app.a ~app.b
        do 'begin perform set_config(''app.a'', ''1'', false); end' language plpgsql  --> write =app.a
        do $$ begin case a when 1 then listen x; end case; end $$  --> write HOLDS
        do $$ begin for r in select 1 loop reset all; end loop; end $$  --> write HOLDS
        do $$ begin do $x$ begin load 'y'; end $x$; end $$  --> write PERMANENT
        do $$ declare comment text := setseed(0); begin null; end $$  --> write PERMANENT
        do $$ begin x := case when a then drop else setseed(0) end; end $$  --> write PERMANENT
        do $$ declare load int; temp int; begin load := 1; select 1 into temp from t; close c; end $$  --> write
        do $$ begin insert into t values (1) on conflict (a) do update set seed = 2; end $$  --> write
        """);
  }

  @Test
  void dynamicSqlIsOpaqueOnlyIfItSetsAnUnreadableName() {
    check(
        """
        do $$ begin execute q; end $$  --> DYNAMIC
        do $$ begin execute 'set app.a = ' || v; end $$  --> DYNAMIC =app.a
        do $$ begin q := format('SET ROLE %I', r); execute q; end $$  --> DYNAMIC =role
        do $$ begin execute 'select set_config(''app.a'', ' || v || ', false)'; end $$  --> DYNAMIC =app.a
        do $$ begin execute format('set local %I = %L', n, v); end $$  --> DYNAMIC
        do $$ begin execute format('select set_config(%L, %L, true)', n, v); end $$  --> DYNAMIC
        do $$ begin execute format('select set_config(%L, %L, %L)', 'app.a', f(a, b), 'false'); end $$  --> DYNAMIC =app.a
        do $$ begin execute format('select set_config(%L, %L, %s)', n, v, true); end $$  --> DYNAMIC
        do $$ begin execute format('set %2$I.%I = %1$L', v, 'app', 'b'); end $$  --> DYNAMIC =app.b
        do $$ begin execute format('set %s = 1', 'app.' || n); end $$  --> DYNAMIC OPAQUE
        do $$ begin execute format('update %I set %I = 1', t, c); end $$  --> DYNAMIC
        do $$ begin execute 'update ' || t || ' set ' || c || ' = 1'; end $$  --> DYNAMIC
        do $$ begin s := 'SET seed = 1'; s := ' set name = 2'; execute 'UPDATE t ' || s; end $$  --> DYNAMIC
        do $$ begin raise notice 'set %: done', x; if op = 'set' then execute q; end if; end $$  --> DYNAMIC
        do $$ begin execute 'set ' || n || ' = 1'; end $$  --> DYNAMIC OPAQUE
        do $$ begin execute 'update t set a = 1'; execute format('set %I = 1', n); end $$  --> DYNAMIC OPAQUE
        do $$ begin execute format('set app.%I = 1', n); end $$  --> DYNAMIC OPAQUE
        do $$ begin execute format('set "app.%s" = 1', n); end $$  --> DYNAMIC OPAQUE
        do $$ begin execute 'set app.key_' || n || ' = 1'; end $$  --> DYNAMIC OPAQUE
        do $$ begin execute format('select set_config(''app.%s'', ''1'', false)', n); end $$  --> DYNAMIC OPAQUE
        select query_to_xml('select set_config(''app.a'', ''1'', false)', true, true, '')  --> DYNAMIC =app.a
        do language plperl $$ # it's Perl; $_SHARED{a} = 1; $$  --> DYNAMIC PERMANENT
        do $$ spi_exec_query("SET app.a = 1"); $$ language plperl  --> DYNAMIC =app.a
        do $$ plpy.execute('select set_config(\\'app.a\\', \\'1\\', false)') $$ language plpython3u  --> DYNAMIC =app.a
        do $$ plpy.execute(f"set {name} = 1") $$ language plpython3u  --> DYNAMIC OPAQUE
        do $$ s = set(); plpy.execute("update t set a = 1") $$ language plpython3u  --> DYNAMIC
        """
            .replaceAll("--> (DYNAMIC( OPAQUE| PERMANENT)?)", "--> write $1 ADVANCES_SEQUENCE"));
  }

  @Test
  void commandsKnowTheirPlaceInTheText() {
    String sql = ";select 1;; EXECUTE \"P\"(1) /* x */; deallocate prepare Q;reset all;discard all";
    assertThat(script(sql).commands())
        .containsExactly(
            new Command.Execute(1, sql.indexOf(" /*"), "P"),
            new Command.Deallocate(2, sql.indexOf(";reset"), "q"),
            new Command.ResetAll(3, sql.indexOf(";discard")),
            new Command.DiscardAll(4, sql.length()));
    assertCommand("deallocate all", new Command.DeallocateAll(0, 14));
    assertCommand("deallocate \"all\"", new Command.Deallocate(0, 16, "all"));
    assertCommand("explain (analyze) execute p", new Command.Execute(0, 27, "p"));
    assertCommand("create table t as execute p", new Command.Execute(0, 27, "p"));
    assertCommand("set local a.b to default", new Command.Reset(0, 24, "a.b", true));
    assertCommand("set time zone local", new Command.Reset(0, 19, "timezone", false));
    assertCommand("execute " + "é".repeat(40), new Command.Execute(0, 88, "é".repeat(31)));
    assertThat(script("set a.b = 'default'; reset transaction_isolation").commands()).isEmpty();
  }

  @Test
  void aPreparedBodyIsAScriptOfItsOwn() {
    var prepare =
        (Command.Prepare)
            script("select 1; PREPARE p(int) AS select nextval('s') ; select 2").commands().get(0);
    assertThat(prepare.name()).isEqualTo("p");
    assertThat(new String(prepare.text(), UTF_8))
        .isEqualTo("PREPARE p(int) AS select nextval('s') ;");
    assertThat(Described.of(prepare.body().effects())).isEqualTo("write ADVANCES_SEQUENCE");
  }

  @Test
  void semicolonsInsideADefinitionEndNoStatement() {
    assertThat(
            List.of(
                "create rule r as on insert to t do (notify a; notify b); select 1",
                "create function f() returns int begin atomic select case when a then t.end end;"
                    + " select 2; end; select 1",
                "begin; commit",
                "select E'a'\n'\\';'; select 1",
                "select a$b$; select $b$;$b$"))
        .allSatisfy(sql -> assertThat(script(sql).statementCount()).as(sql).isEqualTo(2));
  }

  @Test
  void backslashesEscapeQuotesOnlyWhereStringsAreNotStandard() {
    byte[] sql = "select '\\'; listen a; --'".getBytes(UTF_8);
    assertThat(Script.of(sql, 0, sql.length, true).effects().has(Effect.HOLDS)).isTrue();
    assertThat(Script.of(sql, 0, sql.length, false).effects()).isEqualTo(Effects.NONE);
  }

  @Test
  void copyInAndStatementsWithoutUserCodeAreTold() {
    assertThat(List.of("copy t (a) from stdin", "select 1; COPY s.t FROM STDOUT"))
        .allMatch(sql -> script(sql).mayCopyIn());
    assertThat(
            List.of("copy t to stdout", "copy (select 1 from stdin) to stdout", "copy t from 'f'"))
        .noneMatch(sql -> script(sql).mayCopyIn());
    assertThat(script("begin; set a.b = 1; show all; commit").runsNoUserCode()).isTrue();
    assertThat(script("begin; select 1").runsNoUserCode()).isFalse();
  }

  @Test
  void aShapeIgnoresConstantsUnlessTheyChangeTheScript() {
    assertThat(shape("select a from t where b = 12.5e3 and c = 'x' -- one"))
        .isEqualTo(shape("select /* two */ a from t where b=7 and c='it''s'"));
    assertThat(
            List.of(
                    "select a from t",
                    "select a from u",
                    "select ab",
                    "select a b",
                    "select \"a b\"",
                    "select $1",
                    "select $2",
                    "select 1",
                    "select 'a'",
                    "select 'now'",
                    "select 'set a.b = 1'",
                    "select 'set a.c = 1'")
                .stream()
                .map(ScriptTest::shape))
        .doesNotHaveDuplicates();
  }

  @Test
  void randomTextsNeverThrowAndEqualShapesGiveEqualScripts() {
    String[] words =
        ("select set reset do format('%L%s', execute prepare as create table temp ( ) , ; . ' '' \" $$ $a$ $1 E' U&'"
                + " U&\" uescape \\ /* */ -- \n set_config true local session language begin atomic"
                + " end case then copy from explain deallocate all é % a 1 :: = 'x' 'set@a.b=1' 'now'")
            .split(" ", -1);
    var random = new Random(3);
    for (int round = 0; round < 50_000; round++) {
      var sql = new StringBuilder();
      for (int i = random.nextInt(14); i > 0; i--) {
        sql.append(words[random.nextInt(words.length)]).append(random.nextInt(4) == 0 ? "" : " ");
      }
      String text = sql.toString().replace('@', ' ');
      LexerFuzzTest.check(text.getBytes(UTF_8));
      String twin = text.replace("'x'", "'other'").replace(" 1 ", " 234 ");
      if (shape(text) == shape(twin) && !script(text).dependsOnLiterals()) {
        assertThat(script(twin)).as(text).isEqualTo(script(text));
      }
    }
  }

  /** At this size, a scan in quadratic time would take hours. */
  @Test
  @Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void repetitiveTextsOfAMegabyteAreReadToTheirEnd() {
    for (String unit :
        List.of(
            "set_config(",
            "(",
            "+-",
            "$a",
            "prepare p as ",
            "set session characteristics begin ",
            "copy begin ",
            "explain ( begin ",
            "set a.begin ",
            "'a'\n",
            "execute 'a';",
            "execute format('%s', ",
            "set a.b = 1;",
            "create temp table t as begin ",
            "'set ")) {
      String text = unit.repeat(1_000_000 / unit.length());
      for (String sql :
          List.of(text, "do $x$" + text + "$x$", "do language plperl $x$" + text + "$x$")) {
        assertThat(script(sql).statementCount()).as(unit).isPositive();
        assertThat(shape(sql)).as(unit).isNotEqualTo(shape("a " + sql));
      }
    }
  }

  private static void assertCommand(String sql, Command expected) {
    assertThat(script(sql).commands()).containsExactly(expected);
  }

  private static void check(String table) {
    assertSoftly(softly ->
        Described.rows(table)
            .forEach(row ->
                softly
                    .assertThat(Described.of(script(row[0]).effects()))
                    .as(row[0])
                    .isEqualTo(row[1])));
  }

  private static Script script(String sql) {
    byte[] padded = ("''" + sql + "'").getBytes(UTF_8);
    return Script.of(padded, 2, padded.length - 3, true);
  }

  private static long shape(String sql) {
    byte[] text = sql.getBytes(UTF_8);
    return Shape.of(text, 0, text.length, true);
  }
}
