package dev.ballast.platform.store;

import com.zaxxer.hikari.HikariDataSource;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.StringUtils;

/** H2 in the data folder, unless a datasource URL is set. */
@Configuration(proxyBeanMethods = false)
class StoreConfiguration {
    /** Without WRITE_DELAY=0, H2 acknowledges commits that kill -9 then loses. */
    private static final String H2_SETTINGS =
            ";WRITE_DELAY=0;DB_CLOSE_ON_EXIT=FALSE;LOCK_TIMEOUT=10000;QUERY_CACHE_SIZE=128";

    @Bean
    @ConfigurationProperties("spring.datasource.hikari")
    HikariDataSource dataSource(DataSourceProperties properties, StoreSettings store) {
        if (!StringUtils.hasText(properties.getUrl())) {
            properties.setUrl("jdbc:h2:file:" + store.folder().resolve("ballast") + H2_SETTINGS);
        }
        return properties
                .initializeDataSourceBuilder()
                .type(HikariDataSource.class)
                .build();
    }

    @Bean
    Database database(HikariDataSource source) {
        return source.getJdbcUrl().startsWith("jdbc:h2:") ? Database.H2 : Database.POSTGRESQL;
    }
}
