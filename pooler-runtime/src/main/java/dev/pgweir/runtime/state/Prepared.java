package dev.pgweir.runtime.state;

import org.jspecify.annotations.Nullable;

/** One named statement of one client. */
public final class Prepared {
  /** What a server's copy must agree in, if clients are to share it. */
  public record Key(Statement statement, String dialect) {}

  private final String name;
  private final Statement statement;
  private final boolean fromSql;
  private final boolean timeBound;
  private @Nullable RowShape shape;
  private @Nullable Key key;
  private long lastUse;
  private String sharedName = "";

  /**
   * Names a statement.
   *
   * @param name as the client spells it, with one character a byte
   * @param fromSql whether the statement's text is a PREPARE command
   * @param timeBound whether parsing it again would change the value of a constant such as 'now'
   */
  public Prepared(String name, Statement statement, boolean fromSql, boolean timeBound) {
    this.name = name;
    this.statement = statement;
    this.fromSql = fromSql;
    this.timeBound = timeBound;
  }

  public String name() {
    return name;
  }

  public Statement statement() {
    return statement;
  }

  public boolean fromSql() {
    return fromSql;
  }

  public boolean timeBound() {
    return timeBound;
  }

  /** Null until a server has described it, and always for one made by PREPARE. */
  public @Nullable RowShape shape() {
    return shape;
  }

  public void described(RowShape first) {
    if (shape == null) {
      shape = first;
    }
  }

  public Key key(String dialect) {
    if (key == null || !key.dialect().equals(dialect)) {
      key = new Key(statement, dialect);
    }
    return key;
  }

  /** The pooler's name under which it was last used, which an error may quote. */
  public String sharedName() {
    return sharedName;
  }

  public void sharedName(String serverName) {
    sharedName = serverName;
  }

  public long lastUse() {
    return lastUse;
  }

  public void used(long sequence) {
    lastUse = sequence;
  }
}
