package dev.pgweir.runtime.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HbaTest {
  private static final String CLEAN =
      """
      local all root peer
      hostssl shop zoë,"all" 10.0.0.0/8 cert map=staff
      hostnossl sameuser all 10.1.0.0 255.255.0.0 md5
      host replication all ::1/128 trust
      host "a""b" "/^app_[0-9]{1,2}$" all password
      host all all 0.0.0.0/0 reject
      """;

  private static final String AS_SAVED =
      "\uFEFF# TYPE DATABASE\r\n\r\nLOCAL\tAll\troot\tPeer  # why\r\n"
          + "  hostssl shop zoë , \"all\" \\\r\n 10.0.0.0/8 CERT Map=\"staff\"\r\n"
          + "hostnossl\u00A0sameuser all 10.1.2.3/16 md5\r\n"
          + "host replication all ::1/128 trust\r"
          + "host \"a\"\"b\" \"/^app_[0-9]{1,2}$\" all password\r\n"
          + "host all all 0.0.0.0/0 reject";

  private static String choose(List<Hba.Rule> rules, Hba.Client client) {
    return rules.stream()
        .filter(rule -> rule.matches().test(client))
        .map(rule -> rule.method() + rule.options().get("map"))
        .findFirst()
        .orElse("none");
  }

  @ParameterizedTest
  @CsvSource({
    ", false, false, shop, root, peer",
    ", false, false, shop, zoë, none",
    "10.9.9.9, true, false, shop, zoë, certstaff",
    "10.9.9.9, true, false, shop, all, certstaff",
    "10.9.9.9, true, false, shop, bob, reject",
    "10.9.9.9, false, false, shop, zoë, reject",
    "11.0.0.0, true, false, shop, zoë, reject",
    "10.1.255.255, false, false, bob, bob, md5",
    "10.1.255.255, true, false, bob, bob, reject",
    "10.2.0.0, false, false, bob, bob, reject",
    "::1, false, true, shop, bob, trust",
    "::1, false, false, replication, bob, none",
    "10.0.0.1, false, true, shop, bob, none",
    "::2, false, false, a\"b, app_12, password",
    "::2, false, false, a\"b, app_123, none",
    "::2, false, false, a\"b, 'app_1\n', none",
  })
  void theFirstMatchingRuleWinsHoweverTheFileWasSaved(
      String address, boolean tls, boolean replication, String database, String user, String rule) {
    var from = address == null ? null : InetAddress.ofLiteral(address);
    var client = new Hba.Client(from, tls, replication, database, user);
    assertThat(choose(Hba.parse(CLEAN, Map.of()), client)).isEqualTo(rule);
    assertThat(choose(Hba.parse(AS_SAVED, Map.of()), client)).isEqualTo(rule);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          host all all all radius            | the method "radius" is not supported
          host all all all ident             | the method "ident" is not supported
          host all all db.example.com md5    | host names
          host all all 10.0.0.1 md5          | IP address and its mask
          host all all 10.0.0.0/33 md5       | invalid CIDR mask
          host all +staff all md5            | role memberships
          host samerole all all md5          | role memberships
          hostgssenc all all all gss         | connection type "hostgssenc"
          include more.conf                  | connection type "include"
          host all all all                   | the method is missing
          host all all all md5 map=x         | md5 has no option "map"
          host all all all ldap ldapurl      | name=value
          host all all all peer              | peer cannot be used on host
          local all all cert                 | a certificate cannot be used on local
          host all "bob all md5              | a quote is not closed
          host all /( all md5                | invalid regular expression
          host all @missing all md5          | no file for @missing
          """)
  void aRuleThatCannotBeHonouredStopsTheLoadWithItsLine(String rule, String message) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Hba.parse("local all all trust\n" + rule, Map.of()))
        .withMessageStartingWith("hba line 2: ")
        .withMessageContaining(message);
  }

  @Test
  void namesAreReadFromFilesAtAnyDepthButNotInACircle() {
    String hba = "local all @staff trust";
    var files = Map.of("staff", "ann, bob # day shift\n@night", "night", "cy", "unused", "dee");
    var used = Hba.referencedFiles(hba, files::get);
    assertThat(used).containsOnlyKeys("staff", "night");
    var rules = Hba.parse(hba, used);
    assertThat(choose(rules, new Hba.Client(null, false, false, "d", "cy"))).isEqualTo("trust");
    assertThat(choose(rules, new Hba.Client(null, false, false, "d", "dee"))).isEqualTo("none");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Hba.parse(hba, Map.of("staff", "@staff")))
        .withMessageContaining("includes itself");
  }

  @Test
  void identMapsMatchByNameByPatternAndForAllHoweverTheFileWasSaved() {
    String clean =
        """
        staff "Zoë Ann" zoë
        staff /^(.*)@example\\.com$ \\1
        staff root all
        staff guest "all"
        """;
    for (String text :
        List.of(
            clean, "\uFEFF" + clean.replace("staff ", " staff\t").replace("\n", " # note\r\n"))) {
      var map = new Ident(text).map("staff");
      assertThat(map.test("Zoë Ann", "zoë")).isTrue();
      assertThat(map.test("zoë", "zoë")).isFalse();
      assertThat(map.test("bob@example.com", "bob")).isTrue();
      assertThat(map.test("bob@example.com", "ann")).isFalse();
      assertThat(map.test("bob@example.com.evil", "bob")).isFalse();
      assertThat(map.test("root", "anyone")).isTrue();
      assertThat(map.test("guest", "anyone")).isFalse();
    }
  }

  @Test
  void aBadOrMissingIdentMapIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Ident("\nstaff /^bob$ \\1"))
        .withMessageStartingWith("ident line 2: ");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Ident("staff a b").map("stuff"))
        .withMessageContaining("stuff");
  }
}
