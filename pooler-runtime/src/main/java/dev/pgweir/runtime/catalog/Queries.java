package dev.pgweir.runtime.catalog;

import java.util.List;

/**
 * The SQL that reads the catalog, on PostgreSQL 14 and later, as any role and under any settings.
 *
 * <p>It reads stored expression trees rather than {@code pg_get_viewdef} and its kin, which would
 * wait for locks on user tables. Names travel as hex, so that no client encoding can garble them.
 * In the sources below, {@code @x} stands for {@code pg_catalog.x}, and {@code HEX(x)} for that
 * encoding. Operators between spaces are qualified too, after which they all have one precedence.
 * Objects with an oid from 16384 up are those made after initdb.
 */
final class Queries {
  /** Compiling these queries takes far longer than running them. */
  private static final String NO_JIT = "SELECT @set_config('jit', 'off', true)";

  /** One row: every name that may stand before a parenthesis in a query. */
  private static final String CALLABLE_NAMES =
      """
      SELECT HEX(@string_agg(name, ','))
      FROM (SELECT proname::@text FROM @pg_proc
            UNION SELECT typname::@text FROM @pg_type WHERE typrelid = 0 AND typcategory <> 'A'
            UNION SELECT word FROM @pg_get_keywords()) known(name)
      """;

  /**
   * Rows of oid, name, volatility, language, source (null for compiled code), and whether it is
   * volatile C code that belongs to no extension and is no trigger.
   */
  private static final String ROUTINES =
      """
      SELECT p.oid, HEX(proname), provolatile, HEX(lanname),
             CASE WHEN p.oid >= 16384 AND (lanispl OR lanname = 'sql') THEN HEX(prosrc) END,
             p.oid >= 16384 AND lanname = 'c' AND provolatile = 'v' AND prorettype <> 2279
               AND NOT EXISTS (SELECT FROM @pg_depend
                               WHERE classid = 1255 AND objid = p.oid AND deptype = 'e')
      FROM @pg_proc p JOIN @pg_language l ON l.oid = prolang
      WHERE p.oid >= 16384 OR provolatile = 'v'
      """;

  /**
   * Edges found in stored expressions, as rows of use, name, use and name: see {@link Use}. In
   * "trees", "writer" is the use under which the relations in the tree are written to.
   */
  private static final String EXPRESSION_EDGES =
      """
      WITH of_relations(use, writer, relation, tree) AS (
        SELECT CASE WHEN ev_type = '1' AND relkind = 'v' THEN 'r' ELSE 'w' END, 'w', ev_class,
               @concat(ev_action, ev_qual)
        FROM @pg_rewrite r JOIN @pg_class c ON c.oid = ev_class WHERE r.oid >= 16384
        UNION ALL
        SELECT CASE WHEN polcmd = 'r' OR polcmd = '*' THEN 'r' ELSE 'w' END, NULL, polrelid,
               polqual::@text FROM @pg_policy
        UNION ALL SELECT 'w', NULL, polrelid, polwithcheck::@text FROM @pg_policy
        UNION ALL SELECT 'w', NULL, adrelid, adbin::@text FROM @pg_attrdef
        UNION ALL SELECT 'w', NULL, conrelid, conbin::@text FROM @pg_constraint
        UNION ALL SELECT 'w', NULL, tgrelid, tgqual::@text FROM @pg_trigger
        UNION ALL SELECT 'w', NULL, indrelid, indexprs::@text FROM @pg_index
        UNION ALL SELECT 'w', NULL, indrelid, indpred::@text FROM @pg_index
        UNION ALL SELECT 'w', NULL, partrelid, partexprs::@text FROM @pg_partitioned_table
      ), trees(use, writer, name, tree) AS MATERIALIZED (
        SELECT use, writer, relname, tree FROM of_relations JOIN @pg_class c ON c.oid = relation
        WHERE tree IS NOT NULL AND relpersistence <> 't'
        UNION ALL
        SELECT 'r', NULL, typname, conbin::@text
        FROM @pg_constraint JOIN @pg_type t ON t.oid = contypid WHERE t.oid >= 16384
        UNION ALL
        SELECT 'r', NULL, typname, typdefaultbin::@text FROM @pg_type
        WHERE oid >= 16384 AND typdefaultbin IS NOT NULL
        UNION ALL
        SELECT 'c', CASE WHEN provolatile = 'v' THEN 'c' END, proname,
               @concat(prosqlbody, proargdefaults)
        FROM @pg_proc WHERE oid >= 16384 AND (prosqlbody IS NOT NULL OR pronargdefaults > 0)
      ), refs AS MATERIALIZED (
        SELECT DISTINCT use, writer, name, kind,
               CASE WHEN @ascii(piece) >= 49 AND @ascii(piece) <= 57
                    THEN @rtrim(@split_part(piece, ' ', 1), '})') END AS target
        FROM trees,
             (VALUES ('c', 'funcid '), ('c', 'fnoid '), ('r', ':relid '), ('t', ':resulttype '))
               markers(kind, marker),
             @unnest((@string_to_array(tree, marker))[2:]) piece
        WHERE @strpos(tree, marker) > 0
      )
      SELECT use, HEX(name), 'c', HEX(proname) FROM refs JOIN @pg_proc p ON p.oid = target::@oid
      WHERE kind = 'c' AND (p.oid >= 16384 OR provolatile <> 'i')
      UNION ALL
      SELECT source, HEX(name), reached, HEX(relname)
      FROM refs JOIN @pg_class c ON c.oid = target::@oid,
           LATERAL (VALUES (use, 'r'), (writer, 'w')) uses(source, reached)
      WHERE kind = 'r' AND source IS NOT NULL
      UNION ALL
      SELECT use, HEX(name), 'r', HEX(typname) FROM refs JOIN @pg_type t ON t.oid = target::@oid
      WHERE kind = 't' AND t.oid >= 16384
      UNION ALL
      SELECT use, HEX(name), 'x', '' FROM trees WHERE @strpos(tree, '{ROWMARKCLAUSE ') > 0
      UNION ALL
      SELECT use, HEX(name), 's', HEX(tree) FROM trees WHERE @strpos(tree, ':funcid 2078 ') > 0
      """;

  /** The edges that the catalog's columns give, in the same form. */
  private static final String DECLARED_EDGES =
      """
      WITH relations AS NOT MATERIALIZED (
        SELECT * FROM @pg_class WHERE relpersistence <> 't'
      ), types(oid, name) AS NOT MATERIALIZED (
        SELECT t.oid, COALESCE(e.typname, t.typname)
        FROM @pg_type t LEFT JOIN @pg_type e ON e.oid = t.typelem AND t.typcategory = 'A'
        WHERE t.oid >= 16384
      ), columns AS MATERIALIZED (
        SELECT DISTINCT relname, relkind, atttypid, attidentity
        FROM @pg_attribute JOIN relations c ON c.oid = attrelid
        WHERE (atttypid >= 16384 OR attidentity <> '') AND relkind <> 'i' AND NOT attisdropped
      ), calls(use, name, routine) AS (
        SELECT 'w', relname, tgfoid FROM @pg_trigger JOIN @pg_class c ON c.oid = tgrelid
        WHERE NOT tgisinternal
        UNION ALL SELECT 'd', '', evtfoid FROM @pg_event_trigger WHERE evtevent <> 'login'
        UNION ALL SELECT 'r', oprname, oprcode::@oid FROM @pg_operator WHERE oid >= 16384
        UNION ALL
        SELECT 'c', proname, @unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn,
                                           aggminvtransfn, aggmfinalfn])::@oid
        FROM @pg_aggregate JOIN @pg_proc p ON p.oid = aggfnoid::@oid WHERE p.oid >= 16384
        UNION ALL
        SELECT CASE WHEN name IS NULL THEN 'a' ELSE 'v' END, COALESCE(name, ''), castfunc
        FROM @pg_cast c LEFT JOIN types t ON t.oid = castsource OR t.oid = casttarget
        WHERE c.oid >= 16384
        UNION ALL
        SELECT 'v', name, amproc::@oid FROM @pg_amproc a JOIN types t ON t.oid = amproclefttype
        JOIN @pg_proc p ON p.oid = amproc::@oid AND prolang >= 14
        UNION ALL
        SELECT 'r', proname, p.oid FROM @pg_proc p JOIN @pg_type t ON t.oid = proargtypes[0]
        WHERE p.oid >= 16384 AND (pronargs - pronargdefaults) <= 1
          AND (typtype = 'c' OR typtype = 'p')
      ), edges(use, name, reached, target) AS (
        SELECT use, name, 'c', proname FROM calls JOIN @pg_proc p ON p.oid = routine
        UNION SELECT 'w', relname, 'c', 'nextval' FROM columns WHERE attidentity <> ''
        UNION
        SELECT CASE WHEN relkind = 'c' THEN 'r' ELSE 'w' END, relname, 'r', name
        FROM columns JOIN types t ON t.oid = atttypid
        UNION SELECT 'v', relname, 'v', name FROM columns JOIN types t ON t.oid = atttypid
        UNION
        SELECT use, typname, use, name
        FROM @pg_type d LEFT JOIN @pg_range ON rngtypid = d.oid
        JOIN types t ON t.oid = COALESCE(rngsubtype, typbasetype), (VALUES ('r'), ('v')) uses(use)
        WHERE typtype = 'd' OR typtype = 'r'
        UNION
        SELECT 'c', proname, 'r', name
        FROM (SELECT proname, @unnest(@array_append(proargtypes::@oid[], prorettype)) AS type
              FROM @pg_proc WHERE oid >= 16384) p JOIN types t ON t.oid = type
        UNION
        SELECT use, parent.relname, use, child.relname
        FROM @pg_inherits JOIN relations parent ON parent.oid = inhparent
        JOIN relations child ON child.oid = inhrelid, (VALUES ('r'), ('w')) uses(use)
        WHERE child.relkind = 'f' OR child.relhassubclass
           OR (use = 'w' AND (child.relhastriggers OR child.relchecks > 0))
        UNION
        SELECT 'w', parent.relname, 'w', child.relname
        FROM @pg_constraint JOIN relations parent ON parent.oid = confrelid
        JOIN relations child ON child.oid = conrelid
        WHERE confdeltype = ANY ('{c,n,d}') OR confupdtype = ANY ('{c,n,d}')
        UNION
        SELECT 'r', relname, 'x', '' FROM relations
        WHERE relkind = 'f' OR (relkind = 'v' AND relnamespace = 11)
      )
      SELECT use, HEX(name), reached, HEX(target) FROM edges
      """;

  static final List<String> LOAD =
      List.of(
          expand(NO_JIT),
          expand(CALLABLE_NAMES),
          expand(ROUTINES),
          expand(EXPRESSION_EDGES),
          expand(DECLARED_EDGES));

  /**
   * A row's xmin changes with each update. That of pg_class also changes with TRUNCATE, so its
   * columns are hashed instead. Role and database settings are here for the pool's own use.
   */
  static final String FINGERPRINT =
      expand(
          """
          WITH relations AS MATERIALIZED (
            SELECT @sum(@hashoid(oid) # @hashname(relname) # relnatts::@int4)
                     FILTER (WHERE relpersistence <> 't') AS digest,
                   @array_agg(oid) FILTER (WHERE relpersistence = 't') AS temporary
            FROM @pg_class WHERE relnamespace <> 99
          ), replaceable(xmin) AS (
            SELECT xmin FROM @pg_proc WHERE oid >= 16384
            UNION ALL SELECT xmin FROM @pg_rewrite WHERE oid >= 16384
            UNION ALL SELECT xmin FROM @pg_operator WHERE oid >= 16384
            UNION ALL SELECT xmin FROM @pg_cast WHERE oid >= 16384
            UNION ALL SELECT xmin FROM @pg_type WHERE typtype = 'd' OR typtype = 'e'
            UNION ALL SELECT xmin FROM @pg_trigger WHERE NOT tgisinternal
            UNION ALL SELECT xmin FROM @pg_event_trigger
            UNION ALL SELECT xmin FROM @pg_policy
            UNION ALL SELECT xmin FROM @pg_inherits
            UNION ALL SELECT xmin FROM @pg_db_role_setting
            UNION ALL SELECT xmin FROM @pg_database WHERE datname = @current_database()
          ), made_anew(oid, relation) AS (
            SELECT oid, adrelid FROM @pg_attrdef
            UNION ALL SELECT oid, conrelid FROM @pg_constraint WHERE contype = 'c' OR contype = 'f'
          )
          SELECT @concat_ws(':',
            (SELECT digest FROM relations),
            (SELECT @sum(@hashtext(xmin::@text)) FROM replaceable),
            (SELECT @sum(@hashoid(oid)) FROM made_anew
             WHERE NOT relation = ANY (SELECT @unnest(temporary) FROM relations)))
          """);

  private Queries() {}

  private static String expand(String sql) {
    // SQL_ASCII and MULE_INTERNAL databases may hold bytes that cannot be converted.
    String hex =
        """
        @encode(@convert_to($1::@text, (SELECT CASE WHEN e = 'SQL_ASCII' OR e = 'MULE_INTERNAL' \
        THEN e ELSE 'UTF8' END FROM @getdatabaseencoding() e)), 'hex')\
        """;
    return sql.replaceAll("HEX\\((\\w+|@\\w+\\(.*?\\))\\)", hex)
        .replaceAll(" (=|<>|<=|>=|>|-|#) ", " OPERATOR(@$1) ")
        .replace("@", "pg_catalog.");
  }
}
